package proc

import (
	"encoding/binary"
	"fmt"
	"net/netip"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// CanClose reports whether a [Policy.Closed] is enforced here.
func CanClose() bool {
	_, err := Confinement()
	return err == nil && GuardsModes()
}

// ownPorts has the ports on which the program has listened. The system chose them, so no other program expects them.
// It belongs to the goroutine that answers calls.
type ownPorts map[int]bool

// reachesOut reports whether a call would take a name or a port that another program may want, or talk to a server that is not the program's own.
// Datagrams may go anywhere: looking up a name takes them.
func (own ownPorts) reachesOut(held heldCall, c call, a access) bool {
	if c.does == listens {
		held.withSocket(func(fd int) {
			switch address, _ := unix.Getsockname(fd); address := address.(type) {
			case *unix.SockaddrInet4:
				own[address.Port] = true
			case *unix.SockaddrInet6:
				own[address.Port] = true
			}
		})
		return false
	}
	address, err := held.read(c)
	if err != nil || len(address) <= 2 {
		return false // the kernel refuses it, or chooses a name
	}
	if binary.NativeEndian.Uint16(address) == unix.AF_UNIX {
		path, _, found := held.file(c)
		return address[2] == 0 || c.does == connects && found && !withinAny(path, a.Write)
	}
	host, port, isInternet := parseAddress(address)
	if !isInternet || c.does == binds {
		return port != 0
	}
	if own[port] && (host.IsLoopback() || host.IsUnspecified()) {
		return false
	}
	kind := unix.SOCK_STREAM
	held.withSocket(func(fd int) { kind, _ = unix.GetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_TYPE) })
	return kind != unix.SOCK_DGRAM
}

// parseAddress reads a struct sockaddr_in or sockaddr_in6.
func parseAddress(address []byte) (host netip.Addr, port int, isInternet bool) {
	switch family := binary.NativeEndian.Uint16(address); {
	case family == unix.AF_INET && len(address) >= 8:
		host = netip.AddrFrom4([4]byte(address[4:8]))
	case family == unix.AF_INET6 && len(address) >= 24:
		host = netip.AddrFrom16([16]byte(address[8:24])).Unmap()
	default:
		return host, 0, false
	}
	return host, int(binary.BigEndian.Uint16(address[2:])), true
}

// withSocket calls use with a copy of the call's socket, if that can be had.
func (held heldCall) withSocket(use func(fd int)) {
	status, _ := os.ReadFile(fmt.Sprint("/proc/", held.pid, "/status")) // held.pid is a thread's
	_, rest, _ := strings.Cut(string(status), "\nTgid:\t")
	number, _, _ := strings.Cut(rest, "\n")
	pid, _ := strconv.Atoi(number)
	process, err := unix.PidfdOpen(pid, 0)
	if err != nil {
		return
	}
	defer unix.Close(process)
	if fd, err := unix.PidfdGetfd(process, int(int32(held.args[0])), 0); err == nil {
		defer unix.Close(fd)
		use(fd)
	}
}
