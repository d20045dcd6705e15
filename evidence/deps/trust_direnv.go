package deps

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/pelletier/go-toml/v2"

	"gateloop/evidence/deps/toolchain"
)

const direnvFile = ".envrc"

func isDirenvConfig(p string) bool { return path.Base(p) == direnvFile }

// direnvTrust is direnv's settings, and where they and its records are.
type direnvTrust struct {
	Global    map[string]any `toml:"global,omitempty"` // passed on as it is
	Whitelist struct {
		Prefix []string `toml:"prefix"`
		Exact  []string `toml:"exact"`
	} `toml:"whitelist"`

	folder, records string
}

func readDirenvTrust(v toolchain.View) *direnvTrust {
	if v.LookPath("direnv") == "" {
		return nil
	}
	t := &direnvTrust{
		folder:  xdgFolder(v, "DIRENV_CONFIG", "XDG_CONFIG_HOME", ".config", "direnv"),
		records: filepath.Join(v.UsersFolder("XDG_DATA_HOME", ".local/share"), "direnv"),
	}
	_ = toml.Unmarshal([]byte(cmp.Or(toolchain.Read(t.folder, "direnv.toml"), toolchain.Read(t.folder, "config.toml"))), t) // direnv will complain
	t.Whitelist.Prefix, t.Whitelist.Exact = fromHome(v, t.Whitelist.Prefix), fromHome(v, t.Whitelist.Exact)
	return t
}

// approves goes by the records, which are named for a file's path and content.
func (t *direnvTrust) approves(file, content string) bool {
	isRecorded := func(kind, content string) bool {
		return toolchain.Exists(t.records, kind, fmt.Sprintf("%x", sha256.Sum256([]byte(file+"\n"+content))))
	}
	list := t.Whitelist
	isListed := liesInOneOf(file, list.Prefix) || slices.Contains(list.Exact, file) || slices.Contains(list.Exact, filepath.Dir(file))
	return !isRecorded("deny", "") && (isListed || isRecorded("allow", content))
}

// trustDirenv gives direnv a copy of its settings that lists the tree's approved files.
func (e *Env) trustDirenv() error {
	if e.survey.trust.direnv == nil {
		return nil
	}
	t, files := *e.survey.trust.direnv, e.trusted(isDirenvConfig, "direnv allow")
	if len(files) == 0 {
		return nil
	}
	dir, err := e.NewScratch()
	if err != nil {
		return err
	}
	e.Set("DIRENV_CONFIG", dir)
	t.Whitelist.Exact = slices.Concat(t.Whitelist.Exact, files)
	data, err := toml.Marshal(t)
	return errors.Join(err, os.WriteFile(dir+"/direnv.toml", data, 0o600), toolchain.LendFiles(t.folder, dir, ".", []string{"direnvrc", "lib"}, false))
}
