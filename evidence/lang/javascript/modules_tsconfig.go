package javascript

import (
	"cmp"
	"encoding/json"
	"path"
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	"gateloop/evidence/lang"
	"gateloop/internal/jsonc"
)

// A tsconfig holds the settings that bear on resolution, after inheritance. Folders are relative to the tree's root.
type tsconfig struct {
	baseURL    string
	paths      map[string][]string
	pathsDir   string // of the file that sets paths
	virtual    bool   // rootDirs merges folders
	references []string
}

// plainJSON returns a JSON file without its comments and trailing commas, and reports whether it is JSON at all.
func plainJSON(data []byte) ([]byte, bool) {
	if json.Valid(data) {
		return data, true
	}
	if _, err := jsonc.Parse("", data); err != nil { // It bounds the nesting.
		return nil, false
	}
	data, err := hujson.Standardize(append(slices.Clip(data), '\n') /* a copy, which ends any last comment */)
	return data, err == nil
}

func tsconfigAbove(p *lang.Project, dir string) string {
	return p.Above(dir, "tsconfig.json", "jsconfig.json")
}

func readTSConfig(p *lang.Project, name string) *tsconfig {
	return lang.Cached(p, "javascript tsconfigs", name, func() *tsconfig {
		config := &tsconfig{}
		inherit(p, config, name, map[string]bool{})
		return config
	})
}

// inherit applies the file's bases to config, then the file itself.
func inherit(p *lang.Project, config *tsconfig, name string, seen map[string]bool) {
	var file struct {
		Extends         json.RawMessage // a string, or a list of them
		References      []struct{ Path string }
		CompilerOptions struct {
			BaseURL  *string
			Paths    map[string][]string
			RootDirs []string
		}
	}
	data, ok := plainJSON(p.Read(name))
	if seen[name] || !ok {
		return
	}
	_ = json.Unmarshal(data, &file) // What does not fit means nothing here.
	seen[name] = true
	dir := path.Dir(name)
	for _, base := range leaves(file.Extends, 0) {
		location := path.Join(dir, base)
		if base[0] != '.' {
			pkg, subpath := splitPackage(base)
			home, _ := localPackage(p, dir, pkg)
			if location = path.Join(home, subpath); home == "" {
				continue
			}
		}
		inherit(p, config, configFile(p, location), seen)
	}
	options := file.CompilerOptions
	if options.BaseURL != nil {
		config.baseURL = path.Join(dir, *options.BaseURL)
	}
	if options.Paths != nil {
		config.paths, config.pathsDir = options.Paths, dir
	}
	config.virtual, config.references = config.virtual || len(options.RootDirs) > 0, nil
	for _, reference := range file.References {
		config.references = append(config.references, configFile(p, path.Join(dir, reference.Path)))
	}
}

func configFile(p *lang.Project, location string) string {
	return append(p.Existing(location, location+".json", path.Join(location, "tsconfig.json")), "")[0]
}

// throughTSConfig resolves by paths and baseUrl. It reports whether the config claims the specifier, found or not.
func throughTSConfig(p *lang.Project, dir, specifier string) (t lang.Target, matched bool) {
	name := tsconfigAbove(p, dir)
	configs := []*tsconfig{readTSConfig(p, name)}
	for _, reference := range configs[0].references { // A solution file leaves the settings to these.
		configs = append(configs, readTSConfig(p, reference))
	}
	for _, config := range configs {
		var candidates []string
		key, star, found := matchPattern(config.paths, specifier)
		for _, target := range config.paths[key] {
			root := cmp.Or(config.baseURL, config.pathsDir)
			if rest, ok := strings.CutPrefix(target, "${configDir}"); ok {
				root, target = path.Dir(name), rest
			}
			candidates = append(candidates, path.Join(root, strings.Replace(target, "*", star, 1)))
		}
		claimed := found && key != "*"
		if first, _, nested := strings.Cut(specifier, "/"); config.baseURL != "" {
			candidates = append(candidates, path.Join(config.baseURL, specifier))
			claimed = claimed || nested && len(p.Under(path.Join(config.baseURL, first))) > 0
		}
		for _, candidate := range candidates {
			result := moduleAt(p, candidate, 0)
			if result.Status == lang.Local {
				return result, true
			}
			if claimed && !matched {
				t, matched = result, true
			}
		}
	}
	return t, matched
}
