package config

import (
	"io/fs"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
)

func holding(content string, names ...string) fstest.MapFS {
	folder := fstest.MapFS{}
	for _, name := range names {
		folder[name] = &fstest.MapFile{Data: []byte(content)}
	}
	return folder
}

func TestAConfigThatWouldNotBeReadIsRefused(t *testing.T) {
	refused := func(folder fstest.MapFS, cause string) {
		t.Helper()
		if _, err := LoadFrom(folder, "/repo"); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, want %s", err, cause)
		}
	}
	for _, name := range []string{
		"Gateloop.json", "GATELOOP.JSON", ".gateloop.json", "gateloop.jsonc", "gateloop.json5", "gateloop.yaml", "gateloop.toml",
		"gateloop.json.txt", "gateloop.json.json", "gateloop.json ", "gateloop.config.json", ".gatelooprc", "gate-loop.json",
	} {
		refused(holding("{}", name), name+`" is not read: the config must be named gateloop.json`)
		refused(holding("{}", name, "gateloop.json"), "both look like the config")
	}
	refused(holding("{}", "OpenLoop.jsonc"), "must be named openloop.json")
	refused(holding(`{"deny": ["db"]}`, "gateloop.json", "openloop.json"), "openloop.json is not read beside")
	refused(fstest.MapFS{"gateloop.json": {Mode: fs.ModeSymlink, Data: []byte("gone.json")}}, "neither a file nor a link")
}

func TestAConfigInANearPlaceIsRefused(t *testing.T) {
	const protects = `{"deny": ["db"]}`
	for _, c := range []struct {
		folder  fstest.MapFS
		refused bool
	}{
		{holding("{}", ".github/gateloop.json"), true},
		{holding("", ".gateloop/config.yml"), true},
		{holding(protects, "config/gateloop.json", "gateloop.json"), true},
		{holding("{}", ".flows/gateloop.json", "gateloop.json"), false},
		{holding(protects, ".github/workflows/gateloop.yml", ".other/config.json", "example/gateloop.json"), false},
	} {
		root := t.TempDir()
		if err := os.CopyFS(root, c.folder); err != nil {
			t.Fatal(err)
		}
		if err := CheckNames(root, ""); (err != nil) != c.refused {
			t.Errorf("%v: got %v", c.folder, err)
		}
	}
}

func TestOtherFilesAreNoConfig(t *testing.T) {
	folder := holding("", "gateloop", "gateloop.sarif", "gateloop.txt", "gateloop.json.bak",
		"gateloop.example.json", "open_loop.yaml", "openloop.py", "gameloop.json")
	if _, err := LoadFrom(folder, "/repo"); err != nil {
		t.Error(err)
	}
}

func TestTheFileThatTheConfigLinksToIsProtected(t *testing.T) {
	folder := holding("{}", "tools/gate.json")
	folder["gateloop.json"] = &fstest.MapFile{Mode: fs.ModeSymlink, Data: []byte("tools/gate.json")}
	if cfg, err := LoadFrom(folder, "/repo"); err != nil || !slices.Equal(cfg.Protected, []string{"/tools/gate.json"}) {
		t.Errorf("got %v, %v", cfg.Protected, err)
	}
}

func TestEveryGlobOfTheConfigIsCheckedAndMayBeAbsolute(t *testing.T) {
	const template = `{"protected": [G], "allow": [G], "deny": [G], "allow_test_changes": [G], "carry": [G],
		"checks": [{"command": "x", "paths": [G]}], "path_checks": [{"command": "x", "paths": [G]}],
		"contracts": [{"from": [G], "forbid": ["x"]}], "waivers": [{"rule": "tests.flaky", "path": G, "reason": "r"}]}`
	parse := func(glob string) (Config, error) {
		return Parse("c", []byte(strings.ReplaceAll(template, "G", glob)), "/repo")
	}
	if _, err := parse(`"db/** "`); err == nil || strings.Count(err.Error(), "stray space") != strings.Count(template, "G") {
		t.Errorf("got %v", err)
	}
	c, err := parse(`"/repo/db"`)
	if err != nil {
		t.Fatal(err)
	}
	c = c.From("/repo")
	all := slices.Concat(c.Protected, c.Allow, c.Deny, c.AllowTestChanges, c.Carry,
		c.Checks[0].Paths, c.PathChecks[0].Paths, c.Contracts[0].From, []string{c.Waivers[0].Path})
	if !slices.Equal(slices.Compact(all), []string{"/db"}) {
		t.Errorf("got %q", all)
	}
}
