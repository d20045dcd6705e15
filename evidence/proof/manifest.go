package proof

import (
	"encoding/json"
	"maps"
	"path"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"gateloop/evidence/lang/registry"
	"gateloop/evidence/lang/runner"
	"gateloop/internal/text"
)

// document is a manifest of the user's, of which only some paths are known.
type document = map[string]any

// withRunnerSettings returns the manifest now with the runner's settings of old. Dependencies and the rest stay,
// since the new source may need them. It returns now itself if those settings are the same, or it cannot be read.
// Words are those of the checks' commands, which may name scripts.
func withRunnerSettings(file string, now, old []byte, words []string) []byte {
	from, _ := text.Decode(old)
	into, err := text.Decode(now)
	if err != nil {
		return now
	}
	settings := registry.RunnerSettings(path.Base(file))
	keys := slices.Clone(settings.Keys)
	if settings.HasScripts {
		for _, name := range slices.Concat(testScripts(settings, from, words), testScripts(settings, into, words)) {
			keys = append(keys, []string{"scripts", name})
		}
	}
	var merged []byte
	switch {
	case len(keys) == 0:
	case path.Ext(file) == ".json":
		merged = restoreKeys(json.Unmarshal, json.Marshal, into, from, keys)
	default:
		merged = restoreKeys(toml.Unmarshal, toml.Marshal, into, from, keys)
	}
	for _, section := range settings.Sections {
		if restored := restoreSections(section, into, from, settings.Appendable); restored != nil {
			merged, into = restored, restored
		}
	}
	if merged == nil {
		return now
	}
	return merged
}

// restoreKeys returns nil if it has nothing to restore.
func restoreKeys(read func([]byte, any) error, write func(any) ([]byte, error), now, old []byte, keys [][]string) []byte {
	into, from := document{}, document{}
	if read(now, &into) != nil || into == nil || len(old) > 0 && read(old, &from) != nil {
		return nil
	}
	restored := false
	for _, key := range keys {
		want := lookup(from, key)
		if reflect.DeepEqual(want, lookup(into, key)) {
			continue
		}
		restored = true
		table := into
		for _, name := range key[:len(key)-1] {
			if _, ok := table[name].(document); !ok {
				table[name] = document{}
			}
			table = table[name].(document)
		}
		if table[key[len(key)-1]] = want; want == nil {
			delete(table, key[len(key)-1])
		}
	}
	if merged, err := write(into); restored && err == nil {
		return merged
	}
	return nil
}

func lookup(value any, key []string) any {
	for _, name := range key {
		table, _ := value.(document)
		value = table[name]
	}
	return value
}

// restoreSections replaces the matches in now with those in old, in order. Those left over go at the end, if the format allows.
// It returns nil if the matches are the same.
func restoreSections(pattern string, now, old []byte, appendable bool) []byte {
	section := regexp.MustCompile(pattern)
	want := section.FindAllString(string(old), -1)
	if slices.Equal(strings.Fields(strings.Join(want, " ")), strings.Fields(strings.Join(section.FindAllString(string(now), -1), " "))) {
		return nil
	}
	merged := section.ReplaceAllStringFunc(string(now), func(string) (next string) {
		if len(want) > 0 {
			next, want = want[0], want[1:]
		}
		return next
	})
	if appendable {
		merged += "\n" + strings.Join(want, "\n") + "\n"
	}
	return []byte(merged)
}

func scriptsOf(manifest []byte) map[string]string {
	var pkg struct{ Scripts map[string]string }
	manifest, _ = text.Decode(manifest)
	_ = json.Unmarshal(manifest, &pkg) // then the check itself fails
	return pkg.Scripts
}

// testScripts names the scripts of a manifest that the checks reach, less those that build the source.
func testScripts(settings runner.Settings, manifest []byte, words []string) []string {
	scripts := scriptsOf(manifest)
	reached := map[string]bool{}
	for queue := append([]string{"test"}, words...); len(queue) > 0; queue = queue[1:] {
		word := strings.TrimPrefix(queue[0], settings.ScriptPrefix)
		for name, command := range scripts {
			glob, _ := path.Match(word, name)
			builds := text.ContainsOneOf(name, "build", "compile", "generate", "bundle")
			isCalled := glob && word != "*" || name == "pre"+word || name == "post"+word
			if isCalled && !reached[name] && !builds {
				reached[name] = true
				queue = append(queue, slices.Concat(commandsIn(command)...)...)
			}
		}
	}
	return slices.Sorted(maps.Keys(reached))
}

// testCommands returns the command lines in a Makefile or a manifest that a check's words lead to.
func testCommands(holder string, content []byte, words []string) (commands string) {
	if settings := registry.RunnerSettings(holder); settings.HasScripts {
		scripts := scriptsOf(content)
		for _, name := range testScripts(settings, content, words) {
			commands += scripts[name] + "\n"
		}
		return commands
	}
	inRule := false
	for line := range strings.Lines(string(content)) {
		if targets, _, isRule := strings.Cut(line, ":"); isRule && line[0] != '\t' {
			inRule = slices.ContainsFunc(strings.Fields(targets), func(t string) bool { return slices.Contains(words, t) || strings.Contains(t, "test") })
		} else if inRule && line[0] == '\t' {
			commands += line
		}
	}
	return commands
}
