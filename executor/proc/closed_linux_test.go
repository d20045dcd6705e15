package proc

import (
	"fmt"
	"net"
	"os"
	"testing"
)

const socketsVariable = "PROC_TEST_SOCKETS"

// TestUseSockets is the program of TestClosed. The variable has "listen" or "dial", a network and an address. It dials where it has listened.
func TestUseSockets(t *testing.T) {
	var verb, network, address string
	if _, err := fmt.Sscan(os.Getenv(socketsVariable), &verb, &network, &address); err != nil {
		t.Skip("only TestClosed starts this")
	}
	if verb == "listen" {
		listener, err := net.Listen(network, address)
		if err != nil {
			t.Fatal(err)
		}
		defer listener.Close()
		address = listener.Addr().String()
	}
	conn, err := net.Dial(network, address)
	if err != nil {
		t.Fatal(err)
	}
	conn.Close()
}

func TestClosed(t *testing.T) {
	if !CanClose() {
		t.Skip("system calls cannot be vetted here")
	}
	listen := func(network, address string) net.Listener {
		listener, err := net.Listen(network, address)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { listener.Close() })
		return listener
	}
	own, other := tempDir(t), tempDir(t)
	server, socket, freed := listen("tcp", "127.0.0.1:0").Addr().String(), listen("unix", other+"/s").Addr().String(), listen("tcp", "127.0.0.1:0")
	freed.Close()
	open := (&Policy{}).With(own)
	for use, reachesOut := range map[string]bool{
		"listen tcp 127.0.0.1:0":              false,
		"listen tcp :0":                       false,
		"listen unix " + own + "/s":           false,
		"dial udp " + server:                  false,
		"listen tcp " + freed.Addr().String(): true,
		"listen unix @" + own:                 true,
		"dial tcp " + server:                  true,
		"dial unix " + socket:                 true,
	} {
		for _, policy := range []*Policy{open, open.Closed()} {
			result, out := run(t, Spec{Argv: []string{self(t), "-test.run=^TestUseSockets$"}, Env: []string{socketsVariable + "=" + use}, Confine: policy})
			if want := reachesOut && policy.closed; result.ReachedOut != want || (result.ExitCode != 0) != want {
				t.Errorf("%s, closed %v: got %+v: %s", use, policy.closed, result, out)
			}
		}
	}
}
