package executor

import (
	"bytes"
	"cmp"
	"encoding/json"
	"os"
	"regexp"

	"github.com/tailscale/hujson"

	"gateloop/internal/jsonc"
)

// This file serves OpenCode and its fork, MiMoCode.

// folderRules adds to the inline config in variable that folders outside the project are denied, but for the run's own.
// Left at "ask", one look outside ends a headless run of version 1, and version 2 edits the user's checkout.
// The user's other rules, and their order, stay as they are.
func folderRules(c *call, variable string) []string {
	config, err := hujson.Parse([]byte(cmp.Or(c.getenv(variable), "{}")))
	if err != nil {
		return nil // the CLI will say what is wrong with it
	}
	rules := map[string]string{} // encoded in sorted order, and the last match wins
	if c.command == nil {
		rules["*"] = "deny"
	}
	if c.RunDir != "" {
		rules[c.RunDir+"/*"] = "allow"
	}
	value, _ := json.Marshal(rules)
	patch := `[{"op":"add","path":"/permission/external_directory","value":` + string(value) + `}]`
	if config.Find("/permission") == nil {
		patch = `[{"op":"add","path":"/permission","value":{}},` + patch[1:]
	}
	if len(rules) == 0 || config.Find("/permission/external_directory") != nil || config.Patch([]byte(patch)) != nil {
		return nil
	}
	config.Minimize()
	return []string{variable + "=" + config.String()}
}

// pluginFiles are what the CLI installs into a project's config folder.
func pluginFiles(name string) (globs []string) {
	for _, file := range []string{".gitignore", "package.json", "package-lock.json", "bun.lock", "node_modules/**"} {
		globs = append(globs, "**/."+name+"/"+file)
	}
	return globs
}

// keepConfig takes out the "$schema" line that the CLI adds to a project's config when it loads it.
// Any edit by the agent stays.
func keepConfig(name string) func(*call) (func(), error) {
	return func(c *call) (func(), error) {
		root, err := os.OpenRoot(c.Dir)
		if err != nil {
			return nil, err
		}
		before := map[string][]byte{}
		for _, dir := range []string{"", "." + name + "/"} {
			for _, path := range []string{dir + name + ".json", dir + name + ".jsonc"} {
				if data := readConfig(root, path); data != nil && !bytes.Contains(data, []byte(`"$schema"`)) {
					before[path] = data
				}
			}
		}
		return func() {
			defer root.Close()
			for path, old := range before {
				added := regexp.MustCompile(`^\{\n  "\$schema": "[^"]*",`)
				if now := readConfig(root, path); added.Match(now) {
					opening := old[:bytes.IndexByte(old, '{')+1]
					_ = root.WriteFile(path, added.ReplaceAllLiteral(now, opening), 0o666) // at worst the line shows in the patch
				}
			}
		}, nil
	}
}

func readConfig(root *os.Root, path string) []byte {
	if info, err := root.Lstat(path); err != nil || !info.Mode().IsRegular() || info.Size() > jsonc.MaxSize {
		return nil
	}
	data, _ := root.ReadFile(path)
	return data
}
