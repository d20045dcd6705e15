package proc

import (
	"os"
	"regexp"
	"runtime"
	"strings"
	"syscall"
	"testing"
)

// Under the name sandbox-exec, the test binary has Landlock enforce the profile's rules for writing and reading.
func init() {
	if !strings.HasSuffix(os.Args[0], "/sandbox-exec") {
		return
	}
	rules, command := rulesOf(os.Args)
	var a access
	lists := map[string]*[]string{"allow file-write*": &a.Write, "deny file-read-data": &a.Hide, "allow file-read-data": &a.Read}
	for _, rule := range rules {
		if m := regexp.MustCompile(`^\((\S+ \S+) [a-z -]*\(subpath (.*?)\)\)`).FindStringSubmatch(rule); m != nil && lists[m[1]] != nil {
			*lists[m[1]] = append(*lists[m[1]], m[2])
		}
	}
	runtime.LockOSThread()
	if err := confineThread(a); err != nil {
		panic(err)
	}
	panic(syscall.Exec(command[0], command, os.Environ()))
}

func TestSeatbeltThatWorksPassesTheTrial(t *testing.T) {
	needLandlock(t, 2)
	ownCache(t)
	path := tempDir(t) + "/sandbox-exec"
	if err := os.Symlink(self(t), path); err != nil {
		t.Fatal(err)
	}
	box := seatbelt(path)
	if err := box.offered(); err != nil {
		t.Fatal(err)
	}
	if err := box.try(); err != nil {
		t.Error(err)
	}
}
