package checkpoint

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"gateloop/checkpoint/internal/gitcmd"
	"gateloop/executor/proc"
	"gateloop/internal/text"
)

// setting is one line of git config, with its key as `git config --list` spells it.
type setting struct{ key, value string }

// config is the part of the user's git config that Gateloop carries over. It
// is read once, before any agent runs.
type config struct {
	all []setting
	// store goes to every command in the store, and fetch to those that may
	// fetch what a partial clone lacks.
	store, fetch []setting
	// private goes into the git directories of worktrees and check trees.
	private []setting
	// filters says that store has clean or smudge filters.
	filters bool
	// missingFilters names the filters whose program is not installed.
	missingFilters []string
	// converts says that a file may differ from its blob even in a tree with no .gitattributes.
	converts bool
	// normalises says the same of line endings alone.
	normalises bool
	// digest changes whenever the way that blobs become files may have.
	digest string
}

var (
	contentKeys = []string{"core.autocrlf", "core.eol", "core.symlinks", "core.filemode", "core.ignorecase",
		"core.precomposeunicode", "core.excludesfile", "core.attributesfile"}
	identityKeys = []string{"user.name", "user.email", "author.name", "author.email", "committer.name", "committer.email"}
	fetchKeys    = []string{"remote.", "credential.", "http.", "url.", "protocol.", "ssh.", "core.sshcommand", "safe.directory"}

	storeSettings = []setting{
		{"core.hooksPath", os.DevNull}, {"core.safecrlf", "false"}, {"gc.auto", "0"}, {"maintenance.auto", "false"},
		{"core.bigFileThreshold", fmt.Sprint(maxComparedSize)},
	}
)

// listConfig does without gitcmd.Run, whose own settings would be listed too.
func listConfig(ctx context.Context, dir string) ([]byte, error) {
	return proc.Output(ctx, proc.Spec{Argv: []string{"git", "config", "--list", "-z"}, Dir: dir, Env: gitcmd.SteadyEnv})
}

// parseConfig reads the output of listConfig.
func parseConfig(out []byte, root, commonDir string) config {
	var c config
	for _, record := range gitcmd.Records(out) {
		key, value, ok := strings.Cut(record, "\n")
		if !ok {
			value = "true"
		}
		c.all = append(c.all, setting{key, value})
	}
	var content []setting
	for _, key := range contentKeys {
		if value := c.get(key); value != "" {
			if strings.HasSuffix(key, "file") {
				value = configPath(value, root)
			}
			content = append(content, setting{key, value})
		}
	}
	c.store, c.private = slices.Concat(storeSettings, content), content
	c.addFilters(root)
	if !c.filters { // which rely on the order in which files are written
		c.store = append(c.store, setting{"checkout.workers", "0"})
	}
	c.addPromisors()
	for _, key := range identityKeys {
		if value := c.get(key); value != "" {
			c.private = append(c.private, setting{key, value})
		}
	}

	c.converts = strings.EqualFold(c.get("core.autocrlf"), "input") || c.flag("core.autocrlf", false)
	c.normalises = c.converts
	digest := sha256.New()
	fmt.Fprint(digest, c.store)
	global := filepath.Join(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), "~/.config"), "git", "attributes")
	for _, file := range []string{cmp.Or(c.get("core.attributesfile"), global), filepath.Join(commonDir, "info", "attributes")} {
		file = configPath(file, root)
		data, _ := os.ReadFile(file)
		c.converts = c.converts || len(data) > 0 || !filepath.IsAbs(file)
		c.normalises = c.normalises || setsEndings(data)
		digest.Write(data)
	}
	c.digest = hex.EncodeToString(digest.Sum(nil))
	return c
}

// addFilters carries over the clean and smudge filters that can run. The store
// does without that of LFS: see lfs.go.
func (c *config) addFilters(root string) {
	for _, s := range c.all {
		if name, field := subsection(s.key, "filter"); name != "" && field != "required" && !installed(c.get(s.key), root) {
			c.missingFilters = append(c.missingFilters, name)
		}
	}
	slices.Sort(c.missingFilters)
	c.missingFilters = slices.Compact(c.missingFilters)
	for _, s := range c.all {
		switch name, _ := subsection(s.key, "filter"); {
		case name == "":
		case slices.Contains(c.missingFilters, name):
			// Said outright, as the agent's git also reads the user's global config.
			c.private = append(c.private, setting{s.key, ""})
		case name == "lfs":
			c.private = append(c.private, s)
		default:
			c.private, c.store, c.filters = append(c.private, s), append(c.store, s), true
		}
	}
}

// installed reports whether the program that a filter's command starts can be found.
func installed(command, root string) bool {
	argv, err := proc.Split(command)
	if err != nil || len(argv) == 0 || strings.ContainsAny(argv[0], "=$~") {
		return true // only the shell can tell
	}
	if strings.Contains(argv[0], "/") {
		argv[0] = expandPath(argv[0], root)
	}
	_, err = exec.LookPath(argv[0])
	return err == nil
}

// addPromisors lets a partial clone's missing objects be fetched. The agent's
// git gets the address without credentials, and cannot push to it.
func (c *config) addPromisors() {
	remotes := []string{c.get("extensions.partialclone")}
	for _, s := range c.all {
		if name, field := subsection(s.key, "remote"); field == "promisor" && c.flag(s.key, false) {
			remotes = append(remotes, name)
		}
	}
	for _, name := range slices.Compact(remotes) {
		if name == "" {
			continue
		}
		prefix := "remote." + name + "."
		address := c.get(prefix + "url")
		if u, err := url.Parse(address); err == nil && strings.HasPrefix(u.Scheme, "http") {
			u.User = nil
			address = u.String()
		}
		c.fetch = append(c.fetch, setting{prefix + "promisor", "true"})
		c.private = append(c.private, setting{prefix + "promisor", "true"}, setting{prefix + "url", address}, setting{prefix + "pushurl", os.DevNull})
	}
	if !c.partial() {
		return
	}
	for _, s := range c.all {
		if text.HasAnyPrefix(s.key, fetchKeys...) {
			c.fetch = append(c.fetch, s)
		}
	}
}

func (c *config) partial() bool { return len(c.fetch) > 0 }

// get returns the last value of key.
func (c *config) get(key string) string {
	for _, s := range slices.Backward(c.all) {
		if s.key == key {
			return s.value
		}
	}
	return ""
}

func (c *config) flag(key string, otherwise bool) bool {
	switch strings.ToLower(c.get(key)) {
	case "true", "yes", "on", "1":
		return true
	case "false", "no", "off", "0":
		return false
	}
	return otherwise
}

// subsection splits a key of the form section.name.field.
func subsection(key, section string) (name, field string) {
	rest, ok := strings.CutPrefix(key, section+".")
	if i := strings.LastIndexByte(rest, '.'); ok && i > 0 {
		return rest[:i], rest[i+1:]
	}
	return "", ""
}

// configPath makes a setting's path mean the same from any folder. Git itself expands "~user/" and its other prefixes.
func configPath(value, dir string) string {
	if !strings.HasPrefix(value, "~/") && text.HasAnyPrefix(value, "~", "%(prefix)/", ":(optional)") {
		return value
	}
	return expandPath(value, dir)
}

// expandPath makes absolute a path that git would look for from dir.
func expandPath(name, dir string) string {
	if rest, ok := strings.CutPrefix(name, "~/"); ok {
		return filepath.Join(os.Getenv("HOME"), rest)
	}
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(dir, name)
}

// formatConfig writes settings as a config file.
func formatConfig(settings []setting) []byte {
	var out []byte
	for _, s := range settings {
		section, field, _ := strings.Cut(s.key, ".")
		if name, rest := subsection(s.key, section); name != "" {
			section, field = section+" "+gitcmd.Quote(name), rest
		}
		out = fmt.Appendf(out, "[%s]\n\t%s = %s\n", section, field, gitcmd.Quote(s.value))
	}
	return out
}
