package config

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"gateloop/internal/fspath"
	"gateloop/internal/jsonc"
)

// Load reads the config in the folder root, over the defaults.
func Load(root string) (Config, error) {
	return load(os.DirFS(root), root, func(name string) ([]byte, error) { return jsonc.ReadFile(filepath.Join(root, name)) })
}

// LoadFrom reads the config of the repository at root as tree has it, over the defaults.
func LoadFrom(tree fs.FS, root string) (Config, error) {
	return load(tree, root, func(name string) ([]byte, error) { return fs.ReadFile(tree, name) })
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
	return parse(path, data, dir, "") // its folder need not be the repository's
}

func load(folder fs.FS, root string, read func(name string) ([]byte, error)) (Config, error) {
	name, err := find(folder)
	if name == "" {
		return Defaults(), err
	}
	open := func(name string) (Config, error) {
		// A pipe would never end, and a link that leads nowhere is no absent config.
		if info, err := fs.Stat(folder, name); err != nil || !info.Mode().IsRegular() {
			return Config{}, fmt.Errorf("%s is neither a file nor a link that leads to one", name)
		}
		data, err := read(name)
		if err != nil {
			return Config{}, fmt.Errorf("read %s: %w", name, err)
		}
		return Parse(name, data, root)
	}
	if name != openLoopFile {
		if passedOver, _ := open(openLoopFile); passedOver.Protects() {
			return Config{}, fmt.Errorf("%s is not read beside %s; move its protected, deny, contracts and rules there", openLoopFile, name)
		}
	}
	c, err := open(name)
	if target, notLink := fs.ReadLink(folder, name); notLink == nil && filepath.IsLocal(target) {
		c.Protected = append(c.Protected, "/"+path.Clean(target)) // an edit there is an edit of the config
	}
	return c, err
}

// Parse reads a config whose paths start at the folder root, and reports every mistake with its line.
func Parse(name string, data []byte, root string) (Config, error) {
	return parse(name, data, root, root)
}

// parse takes paths to start at dir. root is as for [paths.CheckGlob].
func parse(name string, data []byte, dir, root string) (Config, error) {
	doc, err := jsonc.Parse(name, data)
	if err != nil {
		return Config{}, err
	}
	var c Config
	problems := doc.Decode(&c)
	c.normalise()
	mistyped := slices.Clone(problems)
	for _, m := range c.mistakes(root) {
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

	c.MockScript = absolute(dir, c.MockScript)
	for i, folder := range c.AllowWrite {
		c.AllowWrite[i] = absolute(dir, folder)
	}
	for i, name := range c.AllowRead {
		c.AllowRead[i] = absolute(dir, name)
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
	return fspath.From(root, path)
}
