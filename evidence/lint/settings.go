package lint

import (
	"encoding/json"
	"io/fs"
	"path"
	"slices"
	"strings"

	"gateloop/evidence/lang/linter"
	"gateloop/evidence/lang/runner"
)

// configIn returns the file in dir that shows the project to use t, or "".
func (f *finder) configIn(dir string, t *linter.Tool) string {
	for _, entry := range f.search.List(dir) {
		file := path.Join(dir, entry.Name())
		if settingsIn(f.Tree, file, t.Configs) != "" {
			return file
		}
	}
	return ""
}

// settingsIn returns what the patterns of [linter.Tool.Configs] take from a file. It is "" only if they take nothing.
func settingsIn(tree fs.FS, file string, patterns []string) (settings string) {
	for _, pattern := range patterns {
		glob, part, isShared := strings.Cut(pattern, "#")
		if matches, _ := path.Match(glob, path.Base(file)); !matches || !runner.Exists(tree, file) {
			continue
		}
		content := runner.Read(tree, file)
		if !isShared {
			return content + "\n"
		}
		settings += partOf(content, part)
	}
	return settings
}

func partOf(content, part string) string {
	var keys map[string]json.RawMessage
	if json.Unmarshal([]byte(content), &keys) == nil {
		return strings.Join(strings.Fields(string(keys[part])), "")
	}
	var found strings.Builder
	inside := false
	for line := range strings.Lines(content) {
		if strings.HasPrefix(line, "[") {
			inside = strings.Contains(line, part)
		}
		if inside {
			found.WriteString(strings.TrimSpace(line))
		}
	}
	return found.String()
}

// isSteeredBy reports whether a file is the job's program, or may hold its settings.
func (j Job) isSteeredBy(file string) bool {
	if j.tool == nil {
		return file == j.program
	}
	isNear := runner.IsWithin(file, j.dir) || runner.IsWithin(j.dir, path.Dir(file))
	return j.namesAsConfig(file) || isNear && isOwn(path.Dir(file)) && slices.ContainsFunc(j.patterns(), func(pattern string) bool {
		glob, _, _ := strings.Cut(pattern, "#")
		matches, _ := path.Match(glob, path.Base(file))
		return matches
	})
}

func (j Job) patterns() []string {
	if j.tool == nil {
		return nil
	}
	return slices.Concat(j.tool.Configs, j.tool.Settings)
}

func (j Job) namesAsConfig(file string) bool {
	return slices.ContainsFunc([]string{"--config", "-config", "--config-file", "--rcfile", "--ignore-path", "-c"}, func(flag string) bool {
		isSwitch := slices.Contains(slices.Concat(j.tool.Needs...), flag)
		return !isSwitch && path.Join(j.dir, linter.Value(j.argv, flag)) == file
	})
}

// changedSettings returns those of the changed files in which what steers the job differs between two trees.
func (j Job) changedSettings(before, after fs.FS, changed []string) []string {
	return slices.DeleteFunc(slices.Clone(changed), func(file string) bool {
		if !j.isSteeredBy(file) {
			return true
		}
		isShared := slices.ContainsFunc(j.patterns(), func(pattern string) bool { return strings.HasPrefix(pattern, path.Base(file)+"#") })
		return isShared && settingsIn(before, file, j.patterns()) == settingsIn(after, file, j.patterns())
	})
}
