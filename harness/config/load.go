package config

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"gateloop/evidence"
	"gateloop/trace/jsonc"
)

// Files lists the names that a config may have. The first that exists is read.
var Files = []string{evidence.ConfigFile, "openloop.json"}

// Load reads the config in the folder root, over the defaults.
func Load(root string) (Config, error) {
	return load(root, func(name string) ([]byte, error) { return jsonc.ReadFile(filepath.Join(root, name)) })
}

// LoadFrom reads the config of the repository at root as tree has it, over the defaults.
func LoadFrom(tree fs.FS, root string) (Config, error) {
	return load(root, func(name string) ([]byte, error) { return fs.ReadFile(tree, name) })
}

// LoadFile reads the config at path, which must exist, over the defaults.
func LoadFile(path string) (Config, error) {
	data, err := jsonc.ReadFile(path)
	if err != nil {
		return Config{}, fmt.Errorf("read the config: %w", err)
	}
	dir, err := filepath.Abs(filepath.Dir(path))
	if err != nil {
		return Config{}, err
	}
	return Parse(path, data, dir)
}

func load(root string, read func(name string) ([]byte, error)) (Config, error) {
	for _, name := range Files {
		data, err := read(name)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return Config{}, fmt.Errorf("read %s: %w", name, err)
		}
		return Parse(name, data, root)
	}
	return Defaults(), nil
}

// Parse reads a config whose paths start at the folder root, and reports every mistake with its line.
func Parse(name string, data []byte, root string) (Config, error) {
	doc, err := jsonc.Parse(name, data)
	if err != nil {
		return Config{}, err
	}
	var c Config
	problems := doc.Decode(&c)
	c.normalise()
	mistyped := slices.Clone(problems)
	for _, m := range c.mistakes() {
		// A value of the wrong type is read as zero, which the user did not write.
		if !slices.ContainsFunc(mistyped, func(p jsonc.Problem) bool {
			return strings.HasPrefix(strings.ToLower(p.Message), m.pointer+" must be ")
		}) {
			problems = append(problems, doc.Problem("/"+m.pointer, "%s: %v", m.key(), m.err))
		}
	}
	if len(problems) > 0 {
		return Config{}, jsonc.Join(problems)
	}

	c.MockScript = absolute(root, c.MockScript)
	for i, dir := range c.AllowWrite {
		c.AllowWrite[i] = absolute(root, dir)
	}
	c.Timeout = cmp.Or(c.Timeout, c.DefaultTimeout)
	defaults := Defaults()
	c.Options = defaults.With(c.Options).Options
	c.FlakyRetries = cmp.Or(c.FlakyRetries, defaults.FlakyRetries)
	c.Confine = cmp.Or(c.Confine, defaults.Confine)
	return c, nil
}

func absolute(root, path string) string {
	if rest, ok := strings.CutPrefix(path, "~"); ok && (rest == "" || rest[0] == '/') {
		if home, err := os.UserHomeDir(); err == nil {
			return filepath.Join(home, rest)
		}
	}
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(root, path)
}
