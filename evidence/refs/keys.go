package refs

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
	"sync"

	"gateloop/evidence/lang"
	"gateloop/evidence/lang/registry"
	"gateloop/internal/text"
)

// checkKeys finds the environment variables and config keys that a file reads and nothing defines.
func (c *checker) checkKeys(from string, file *lang.File, want filter) (misses []miss) {
	undefined := 0
	for _, key := range file.Keys {
		if key.Kind == lang.KeyCommand || !want(key.Line, key.Line, key.Name) || key.Kind == lang.KeyEnv && isWellKnown(key.Name) {
			continue
		}
		word := key.Name[strings.LastIndexAny(key.Name, ".:/")+1:]
		isRepeated := slices.ContainsFunc(misses, func(m miss) bool { return m.Name == key.Name })
		if word == "" || strings.ContainsAny(key.Name, " {%*") || isRepeated || c.defines(word) {
			continue
		}
		if undefined++; undefined > maxMisses {
			break
		}
		p := Problem{Kind: Env, File: from, Line: key.Line, Name: key.Name, Doubt: "it may be set outside the repository"}
		if key.Kind == lang.KeyConfig {
			p.Kind = Config
		}
		if near := text.Nearest(word, lang.Cached(c.Project, "setting names", "", c.readSettingNames)); near != "" && near != word {
			p.Nearest = strings.TrimSuffix(key.Name, word) + near
		} else if key.Kind == lang.KeyEnv && c.base != nil {
			if near := text.Nearest(word, lang.Cached(c.base.Project, "variables", "", c.base.readVariables)); near != word {
				p.Nearest = near
			}
		}
		if !key.Fallback || p.Nearest != "" { // With a default, the read is the definition, unless it looks like a slip.
			misses = append(misses, miss{Problem: p, end: key.Line, id: "key " + key.Name, word: word})
		}
	}
	return misses
}

// defines reports whether any line of the tree, other than one that reads the key, mentions it.
// Settings files, code that sets a default, and documentation all count.
func (c *checker) defines(word string) bool {
	// Frameworks map max-size, maxSize and MAX_SIZE to one key.
	spellings := slices.Compact([]string{word, strings.ToLower(word), strings.ToUpper(strings.ReplaceAll(word, "-", "_"))})
	return lang.Cached(c.Project, "defines key", word, func() bool {
		return slices.ContainsFunc(spellings, func(spelling string) bool {
			files := c.Containing(spelling)
			return len(files) > lang.CommonWord || slices.ContainsFunc(files, func(file string) bool {
				return (spelling == word || !registry.HasParser(file)) && c.mentionsKey(file, word, spelling)
			})
		})
	})
}

// mentionsKey reports whether a line of the file has the spelling, and does not read the key that ends in word.
func (c *checker) mentionsKey(file, word, spelling string) bool {
	keys, number := c.Parse(file)[0].Keys, 0
	// A call's literal can stand on the line after its start.
	reads := func(key lang.Key) bool {
		return (key.Line == number || key.Line == number-1) && strings.HasSuffix(key.Name, word) && key.Kind != lang.KeyCommand
	}
	for line := range bytes.Lines(c.Read(file)) {
		if number++; text.HasWord(line, spelling) && !slices.ContainsFunc(keys, reads) {
			return true
		}
	}
	return false
}

var settingName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`([A-Za-z_][\w-]*)["']?\s*[:=]`) })

// readSettingNames returns the keys in the files whose names suggest settings.
func (c *checker) readSettingNames() (names []string) {
	read := 0
	for _, f := range c.Under(".") {
		suggestsSettings := text.ContainsOneOf(strings.ToLower(f.Path), ".env", "config", "settings", "application", "compose")
		if suggestsSettings && (isSettings(f.Path) || registry.Of(f.Path).References.SettingsInCode) && isMeantToWork(f.Path) {
			if read++; read > maxSearched {
				break
			}
			data := c.Read(f.Path)
			for _, m := range settingName().FindAllSubmatch(data[:min(len(data), 64<<10)], -1) {
				names = append(names, string(m[1]))
			}
		}
	}
	return names
}

// keysNear returns the keys that are read by the first files that have one of the words.
func (c *checker) keysNear(words ...string) (keys []lang.Key) {
	var files []string
	for _, word := range words {
		files = append(files, c.Containing(word)...)
	}
	files = slices.DeleteFunc(files, func(file string) bool { return !registry.HasParser(file) })
	for _, file := range c.Parse(files[:min(len(files), maxSearched)]...) {
		keys = append(keys, file.Keys...)
	}
	return keys
}

// reads reports whether the tree's code reads the key, with a default or without.
func (c *checker) reads(m miss) bool {
	return slices.ContainsFunc(c.keysNear(m.word), func(key lang.Key) bool { return key.Name == m.Name && key.Kind != lang.KeyCommand })
}

// readVariables returns environment variables that the tree's code reads.
func (c *checker) readVariables() (names []string) {
	for _, key := range c.keysNear(registry.Gather(func(l *lang.Language) []string { return l.References.EnvWords })...) {
		if key.Kind == lang.KeyEnv {
			names = append(names, key.Name)
		}
	}
	return names
}

// isWellKnown reports whether the system, a toolchain or a CI service sets the variable.
func isWellKnown(name string) bool {
	name = strings.ToUpper(name)
	return systemVariables.Has(name) || text.HasAnyPrefix(name, systemPrefixes...) || slices.ContainsFunc(registry.All, func(l *lang.Language) bool {
		return l.References.Variables.Has(name) || text.HasAnyPrefix(name, l.References.VariablePrefixes...)
	})
}

var (
	systemVariables = lang.WordSet(`PATH HOME USER USERNAME LOGNAME SHELL PWD TMPDIR TEMP TMP TERM COLORTERM COLUMNS LINES LANG LANGUAGE TZ EDITOR VISUAL PAGER
		BROWSER DISPLAY HOST HOSTNAME PORT CI DEBUG NO_COLOR FORCE_COLOR CLICOLOR HTTP_PROXY HTTPS_PROXY NO_PROXY ALL_PROXY APPDATA LOCALAPPDATA USERPROFILE
		SYSTEMROOT COMSPEC PATHEXT CC CXX CFLAGS LDFLAGS SOURCE_DATE_EPOCH READTHEDOCS`)
	systemPrefixes = []string{"LC_", "XDG_", "LD_", "SSH_", "GIT_", "GITHUB_", "RUNNER_", "CI_", "GITLAB_", "TERM_", "AWS_", "KUBERNETES_"}
)
