package origin

import (
	"iter"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"gateloop/checkpoint"
	"gateloop/evidence/deps/toolchain"
	"gateloop/evidence/lang/registry"
	"gateloop/evidence/paths"
	"gateloop/internal/text"
)

const (
	maxRead    = 256 << 10 // bytes of a file in which names are looked for
	noticeSize = 1500      // bytes at a file's top that may hold its generator's notice
	maxNotices = 200       // files of one folder whose notices are read
)

// Finder answers for one checkout. It reads the whole of it only if a question needs that, and then once.
type Finder struct {
	dir      string
	files    []string            // the tracked, regular ones
	index    map[string][]string // by a name in their text: the files that have it
	data     map[string]bool     // the names of the data files
	passages map[string]passage  // by file
	readers  map[string][]passage
}

// NewFinder returns a finder for the checkout in dir, which has these tracked files.
func NewFinder(dir string, tracked []checkpoint.File) *Finder {
	f := &Finder{dir: dir, passages: map[string]passage{}, readers: map[string][]passage{}}
	for _, file := range tracked {
		if file.Mode != checkpoint.ModeSymlink && file.Mode != checkpoint.ModeSubmodule && !paths.IsVendored(file.Path) {
			f.files = append(f.files, file.Path)
		}
	}
	return f
}

// Users returns the files, other than tests, that name one of the data files among changed.
func (f *Finder) Users(changed []string) (users []string) {
	for _, file := range changed {
		if isData(file) {
			users = append(users, f.naming(path.Base(file))...)
		}
	}
	return slices.DeleteFunc(users, paths.IsTestPath)
}

func (f *Finder) read(file string, limit int64) string {
	name := filepath.Join(f.dir, file)
	if info, err := os.Lstat(name); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	return string(text.Normalize([]byte(toolchain.Head(name, limit))))
}

// notice returns the comments at the top of a file.
func (f *Finder) notice(file string) string {
	var comments strings.Builder
	for line := range strings.Lines(f.read(file, noticeSize)) {
		if text.HasAnyPrefix(strings.TrimSpace(line), "#", "//", "/*", "*", "--", "<!--", `"""`) {
			comments.WriteString(line)
		}
	}
	return comments.String()
}

// names yields what in s could be the name of a file or a folder.
func names(s string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for name := range strings.FieldsFuncSeq(s, func(r rune) bool {
			return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("._-", r)
		}) {
			if name = strings.TrimRight(name, "."); name != "" && !yield(name) {
				return
			}
		}
	}
}

// naming returns the code, data and recipes that have a name in their text, alone or as a part between dots.
func (f *Finder) naming(name string) []string {
	if f.index != nil {
		return f.index[name]
	}
	f.index = map[string][]string{}
	for _, file := range f.files {
		if !paths.IsCode(file) && !isRecipe(file) && !hasExt(file, ".json", ".yaml", ".yml", ".toml", ".xml", ".xsd") || paths.IsLockfile(file) {
			continue
		}
		add := func(name string) {
			if list := f.index[name]; len(list) == 0 || list[len(list)-1] != file {
				f.index[strings.Clone(name)] = append(list, file)
			}
		}
		for name := range names(f.read(file, maxRead)) {
			add(name)
			for part := range strings.SplitSeq(name, ".") {
				add(part)
			}
		}
	}
	return f.index[name]
}

// isRecipe reports whether p holds commands, of which each has its own inputs and outputs.
func isRecipe(p string) bool {
	isMakes := hasExt(p, ".mk") || slices.Contains([]string{"makefile", "gnumakefile", "justfile", "taskfile.yml"}, strings.ToLower(path.Base(p)))
	return isMakes || commandsIn(path.Base(p)) != nil
}

// commandsIn returns a language's reader of the commands in the files of a name or an extension, or nil.
func commandsIn(kind string) func(content string) []string {
	for _, tools := range registry.Toolchains {
		if read := tools.Sources.Commands[kind]; read != nil {
			return read
		}
	}
	return nil
}

// isScript reports whether a file of code is run by itself, and is no part of the program under test.
func (f *Finder) isScript(file string) bool {
	switch mark := registry.RunnersOf(file).ScriptMark; {
	case !paths.IsSource(file):
		return false
	case saysGenerate(file) || hasExt(file, ".sh", ".bash") || paths.Match(file, "scripts", "tools", "hack"):
		return true
	case mark != "":
		return strings.Contains(f.notice(file), strings.TrimSpace(mark))
	}
	imported := slices.ContainsFunc(f.naming(stem(file)), func(other string) bool { return other != file && paths.IsCode(other) && !hasExt(other, ".sh") })
	return hasExt(file, scripts...) && !imported
}

// passage is a script, one command of a recipe, or a data file.
type passage struct {
	file  string
	names map[string]bool
	// rest is its text without the lines that import, which name what it uses and not what it makes.
	rest string
}

func newPassage(file, content string) passage {
	p := passage{file: file, names: map[string]bool{}}
	var rest strings.Builder
	for line := range strings.Lines(content) {
		imports := false
		for name := range names(line) {
			p.names[name] = true
			imports = imports || slices.Contains([]string{"import", "require", "from", "include"}, name)
		}
		if !imports || isRecipe(file) || strings.Contains(line, "write") || strings.Contains(line, "open(") {
			rest.WriteString(line)
		}
	}
	p.rest = rest.String()
	return p
}

func (f *Finder) passageOf(file string) passage {
	if _, known := f.passages[file]; !known {
		f.passages[file] = newPassage(file, f.read(file, maxRead))
	}
	return f.passages[file]
}

// writes reports whether p names a product as it would name its output.
func (p passage) writes(c *clues) bool {
	name := path.Base(c.Path)
	if !p.names[name] || isData(p.file) {
		return false
	}
	if path.Ext(name) != "" {
		return slices.Contains(slices.Collect(names(p.rest)), name)
	}
	// A folder's name may be any word, and one of data is more often read than written.
	spellings := []string{"/" + name, name + "/", "'" + name + "'", `"` + name + `"`}
	asPath := slices.ContainsFunc(spellings, func(s string) bool { return strings.Contains(p.rest, s) })
	return (c.made || saysGenerate(p.file)) && (asPath || isRecipe(p.file))
}

// concerns reports whether p writes the product, or is or names a file that the product points to.
func (f *Finder) concerns(p passage, c *clues) bool {
	if p.writes(c) || c.points(path.Base(p.file)) {
		return true
	}
	for name := range p.names {
		if !isData(p.file) && c.points(name) && f.hasData(name) {
			return true
		}
	}
	return false
}

// hasData reports whether the tree has a data file of this name.
func (f *Finder) hasData(name string) bool {
	if f.data == nil {
		f.data = map[string]bool{}
		for _, file := range f.files {
			if isData(file) {
				f.data[path.Base(file)] = true
			}
		}
	}
	return f.data[name]
}

// passagesNaming returns the passages that have a name in them.
func (f *Finder) passagesNaming(name string) (found []passage) {
	for _, file := range f.naming(name) {
		var commands []string
		switch byName, byExtension := commandsIn(path.Base(file)), commandsIn(path.Ext(file)); {
		case byName != nil:
			commands = byName(f.read(file, maxRead))
		case isRecipe(file):
			commands = strings.Split(f.read(file, maxRead), "\n\n")
		case isData(file) && !paths.IsTestData(file) && !strings.HasPrefix(file, ".") || f.isScript(file):
			found = append(found, f.passageOf(file))
		case byExtension != nil:
			commands = byExtension(f.read(file, maxRead))
		}
		for _, command := range commands {
			found = append(found, newPassage(file, command))
		}
	}
	return slices.DeleteFunc(found, func(p passage) bool { return !p.names[name] })
}

// readersOf returns the passages that may take source in: those that name it or its folder, those that name one of these, and so on.
// A script is among its own.
func (f *Finder) readersOf(source string) []passage {
	if found, known := f.readers[source]; known {
		return found
	}
	var found []passage
	queue := []string{path.Base(source)}
	if !isData(source) {
		found = append(found, f.passageOf(source))
	} else if folder := path.Base(path.Dir(source)); folder != "." {
		// A generator may read all that is in a folder.
		found = slices.DeleteFunc(f.passagesNaming(folder), func(p passage) bool {
			return isData(p.file) || !saysGenerate(p.file) && !strings.Contains(p.rest, "*"+path.Ext(source))
		})
	}
	for i := 0; i < len(queue); i++ {
		for _, p := range f.passagesNaming(queue[i]) {
			found = append(found, p)
			if name := path.Base(p.file); !isRecipe(name) && !slices.Contains(queue, name) {
				queue = append(queue, name)
			}
		}
	}
	f.readers[source] = found
	return found
}
