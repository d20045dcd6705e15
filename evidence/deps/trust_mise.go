package deps

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"gateloop/evidence/deps/toolchain"
	"gateloop/evidence/lang"
)

func isMiseConfig(p string) bool {
	const environment = "{,.*}" // as in mise.local.toml and mise.test.toml
	return strings.Contains(p, "mise") && endsWith(p, []string{"{,.}mise" + environment + ".toml", "{,.}mise/{config" + environment + ",conf.d/*}.toml"})
}

// miseRoot returns the folder that a config is for.
func miseRoot(file string) string {
	dir := filepath.Dir(file)
	for _, own := range []string{"conf.d", "mise", ".mise", ".config"} {
		if filepath.Base(dir) == own {
			dir = filepath.Dir(dir)
		}
	}
	return dir
}

// miseTrust is what mise trusts.
type miseTrust struct {
	// Paths are trusted with all that is in them. If Paranoid, an approval is of a file's content.
	Paths    []string `toml:"trusted_config_paths"`
	Paranoid bool

	state string // the folder of its records
	// records has that of each approved folder or file.
	records map[string]string
	// around has the approved configs in and above the checkout. An agent's worktree has links to them above it.
	around []string
}

func readMiseTrust(v toolchain.View) *miseTrust {
	state := xdgFolder(v, "MISE_STATE_DIR", "XDG_STATE_HOME", ".local/state", "mise")
	if !toolchain.Exists(state) && v.LookPath("mise") == "" {
		return nil
	}
	var config struct{ Settings miseTrust }
	file := cmp.Or(v.Environ.Get("MISE_GLOBAL_CONFIG_FILE"), xdgFolder(v, "MISE_CONFIG_DIR", "XDG_CONFIG_HOME", ".config", "mise")+"/config.toml")
	_ = toml.Unmarshal([]byte(toolchain.Read(file)), &config) // mise will complain
	t := &config.Settings
	if paths := v.Environ.Get("MISE_TRUSTED_CONFIG_PATHS"); paths != "" {
		t.Paths = filepath.SplitList(paths)
	}
	t.Paths, t.Paranoid = fromHome(v, t.Paths), t.Paranoid || slices.Contains([]string{"1", "true"}, v.Environ.Get("MISE_PARANOID"))
	t.state, t.records = state, map[string]string{}
	entries, _ := os.ReadDir(state + "/trusted-configs")
	for _, entry := range entries {
		record := filepath.Join(state, "trusted-configs", entry.Name())
		if target, err := os.Readlink(record); err == nil {
			t.records[target] = record
		}
	}
	for dir := range lang.Up(v.Root) {
		for _, name := range []string{"mise.toml", ".mise.toml", "mise.local.toml", ".mise.local.toml"} {
			if file := filepath.Join(dir, name); toolchain.Exists(file) && t.approves(file, toolchain.Read(file)) {
				t.around = append(t.around, file)
			}
		}
	}
	return t
}

func (t *miseTrust) approves(file, content string) bool {
	if liesInOneOf(file, t.Paths) {
		return true
	}
	record := cmp.Or(t.records[file], t.records[miseRoot(file)])
	if record == "" || !t.Paranoid {
		return record != ""
	}
	sum := fmt.Sprintf("%x", sha256.Sum256([]byte(content)))
	return toolchain.Read(record+".hash") == sum || toolchain.Read(strings.TrimSuffix(record, filepath.Ext(record))+".hash") == sum
}

// trustMise lists the tree's approved configs for mise. It gets folders of its own too, since it complains of those that it cannot write.
func (e *Env) trustMise() error {
	t := e.survey.trust.mise
	if t == nil {
		return nil
	}
	if paths := slices.Concat(t.Paths, t.around, e.trusted(isMiseConfig, "mise trust")); len(paths) > 0 {
		e.Set("MISE_TRUSTED_CONFIG_PATHS", strings.Join(paths, ":"))
	}
	state, err := e.NewScratch()
	if err != nil {
		return err
	}
	e.SetAll("MISE_CACHE_DIR=$caches/mise")
	e.Set("MISE_STATE_DIR", state)
	return errors.Join(e.Allow(state), toolchain.LendFiles(t.state, state, ".", []string{"trusted-configs", "ignored-configs"}, false))
}
