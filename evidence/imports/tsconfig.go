package imports

import (
	"cmp"
	"encoding/json"
	"path"
	"strings"

	"github.com/tailscale/hujson"

	"gateloop/trace/jsonc"
)

// A tsconfig holds the settings that bear on resolution, after inheritance. Folders are relative to the tree's root.
type tsconfig struct {
	baseURL    string
	paths      map[string][]string
	pathsDir   string // of the file that sets paths
	virtual    bool   // rootDirs merges folders
	references []string
}

// oneOrMany is a JSON or TOML string, or a list of them.
type oneOrMany []string

func (s *oneOrMany) UnmarshalJSON(data []byte) error {
	var one string
	if json.Unmarshal(data, &one) == nil {
		*s = []string{one}
	} else {
		_ = json.Unmarshal(data, (*[]string)(s)) // Any other shape means nothing here.
	}
	return nil
}

// readJSON fills v with what fits it in a JSON file with comments, and reports whether that is JSON at all.
func readJSON(data []byte, v any) bool {
	if !json.Valid(data) {
		if _, err := jsonc.Parse("", data); err != nil { // It bounds the nesting.
			return false
		}
		data, _ = hujson.Standardize(append(data[:len(data):len(data)], '\n') /* a copy, which ends any last comment */)
	}
	_ = json.Unmarshal(data, v)
	return true
}

func (r *Resolver) tsconfigFor(dir string) *tsconfig {
	return r.tsconfig(r.Above(dir, "tsconfig.json", "jsconfig.json"))
}

func (r *Resolver) tsconfig(name string) *tsconfig {
	return r.tsconfigs.get(name, func() *tsconfig {
		config := &tsconfig{}
		r.inherit(config, name, map[string]bool{})
		return config
	})
}

// inherit applies the file's bases to config, then the file itself.
func (r *Resolver) inherit(config *tsconfig, name string, seen map[string]bool) {
	var file struct {
		Extends         oneOrMany
		References      []struct{ Path string }
		CompilerOptions struct {
			BaseURL  *string
			Paths    map[string][]string
			RootDirs []string
		}
	}
	if seen[name] || !readJSON(r.Read(name), &file) {
		return
	}
	seen[name] = true
	dir := path.Dir(name)
	for _, base := range file.Extends {
		location := path.Join(dir, base)
		if base != "" && base[0] != '.' {
			pkg, subpath := splitPackage(base)
			home, _ := r.localPackage(dir, pkg)
			if location = path.Join(home, subpath); home == "" {
				continue
			}
		}
		r.inherit(config, r.configFile(location), seen)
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
		config.references = append(config.references, r.configFile(path.Join(dir, reference.Path)))
	}
}

func (r *Resolver) configFile(location string) string {
	return append(r.existing(location, location+".json", path.Join(location, "tsconfig.json")), "")[0]
}

// throughTSConfig resolves by paths and baseUrl. It reports whether the config claims the specifier, found or not.
func (r *Resolver) throughTSConfig(dir, specifier string) (t Target, matched bool) {
	name := r.Above(dir, "tsconfig.json", "jsconfig.json")
	configs := []*tsconfig{r.tsconfig(name)}
	for _, reference := range configs[0].references { // A solution file leaves the settings to these.
		configs = append(configs, r.tsconfig(reference))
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
			claimed = claimed || nested && len(r.Under(path.Join(config.baseURL, first))) > 0
		}
		for _, candidate := range candidates {
			result := r.scriptFile(candidate, 0)
			if result.Status == Local {
				return result, true
			}
			if claimed && !matched {
				t, matched = result, true
			}
		}
	}
	return t, matched
}
