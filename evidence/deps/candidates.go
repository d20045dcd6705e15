package deps

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"gateloop/evidence/deps/origin"
	"gateloop/evidence/deps/toolchain"
	"gateloop/evidence/lang/registry"
	"gateloop/evidence/paths"
	"gateloop/internal/text"
)

// This file finds what the user's checkout has and a tree lacks, so that failing checks can be tried with it.

const (
	// maxTried bounds the bytes that one trial copies, with 4 KiB for each file.
	maxTried = 64 << 20
	// maxNamed bounds the paths that are taken from the messages of failures.
	maxNamed = 200
)

// Obstacle says why a candidate cannot be brought along unasked.
type Obstacle string

// The obstacles. In a trial, the last two get a stand-in.
const (
	None   Obstacle = ""
	Built  Obstacle = "built" // a copy would not follow a change
	Secret Obstacle = "secret"
	Large  Obstacle = "large"
)

// A Candidate is something that failing checks may need.
type Candidate struct {
	Need
	Obstacle Obstacle
	// Settings name the credentials in it.
	Settings []string
	// Named is set if a failure speaks of it.
	Named bool

	entry   *entry // nil for a command or a stand-in
	standIn []byte
	folder  bool
}

// Failure is what failing checks say.
type Failure struct {
	Output string
	// Folders are those of the tree from which the paths in Output may start.
	Folders []string
}

var pathLike = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`[\pL\pN_.@+~/-]+`) })

// paths returns what the words of the output would be as paths of the repository.
func (f Failure) paths() (found []string) {
	words := pathLike().FindAllString(f.Output, -1)
	slices.Sort(words)
	for _, word := range slices.Compact(words) {
		for _, dir := range f.Folders {
			if p := path.Join(dir, strings.TrimRight(word, ".")); strings.ContainsAny(word, "./") && word[0] != '/' && filepath.IsLocal(p) {
				found = append(found, p)
			}
		}
	}
	slices.Sort(found)
	return slices.Compact(found)
}

func isWithin(p, folder string) bool { return p == folder || strings.HasPrefix(p, folder+"/") }

// leftover is an ignored path that trees do not get, as it is now.
type leftover struct {
	path  string
	entry *entry // nil if it is too large
	// named has the paths in it that a failure speaks of.
	named []string
}

// Leftovers is all that trees lack of the user's checkout, and that a failure may be due to.
type Leftovers struct {
	survey *survey
	list   []leftover
}

// Leftovers lists what trees lack, and reads none of it. Caches, logs and editors' and agents' files count only if the failure names them.
func (in *Installed) Leftovers(ctx context.Context, f Failure) (Leftovers, error) {
	s, err := in.survey(ctx)
	if err != nil {
		return Leftovers{}, err
	}
	all, named := Leftovers{survey: s}, f.paths()
	for _, p := range s.leftBehind {
		l := leftover{path: p}
		for at, _ := slices.BinarySearch(named, p); at < len(named) && strings.HasPrefix(named[at], p) && len(l.named) < maxNamed; at++ {
			if isWithin(named[at], p) && toolchain.Exists(s.Root, named[at]) {
				l.named = append(l.named, named[at])
			}
		}
		if isClutter(p) && len(l.named) == 0 || slices.Contains(s.Carried, p) || isHidden(s.Root, p, in.options.Hide) {
			continue
		}
		if !toolchain.Exists(s.Root, p, ".git") {
			l.entry = s.listWhole(p)
		}
		all.list = append(all.list, l)
	}
	return all, nil
}

// isClutter reports whether p is of a kind that tools write for themselves.
func isClutter(p string) bool {
	name := strings.ToLower(path.Base(p))
	return strings.Contains(name, "cache") || strings.Contains(name, "coverage") || isAgentsFile(p) ||
		text.HasAnySuffix(name, ".log", ".swp", "~", ".ds_store", ".idea", ".vscode", ".tsbuildinfo")
}

// Stamp changes with any of the leftovers.
func (all Leftovers) Stamp() (stamp uint64) {
	for _, l := range all.list {
		stamp = toolchain.Hash(l.path+strings.Join(l.named, "\n"), stamp, cmp.Or(l.entry, &entry{}).stamp)
	}
	return stamp
}

// Named returns the leftovers that the failure speaks of.
func (all Leftovers) Named() (named []string) {
	for _, l := range all.list {
		if len(l.named) > 0 {
			named = append(named, l.path)
		}
	}
	return named
}

// Candidates reads the leftovers, and returns them in parts that can be tried one by one.
func (all Leftovers) Candidates() []Candidate {
	list, room := slices.Clone(all.list), int64(maxTried)
	size := func(l leftover) int64 { return cmp.Or(l.entry, &entry{}).size }
	slices.SortStableFunc(list, func(a, b leftover) int {
		return cmp.Or(min(len(b.named), 1)-min(len(a.named), 1), cmp.Compare(size(a), size(b)))
	})
	var found []Candidate
	for _, l := range list {
		var parts []Candidate
		if l.entry != nil && size(l) < room {
			room -= size(l) + 4096
			parts = all.survey.split(l.path, l.entry)
		} else {
			parts = all.survey.splitLarge(l)
		}
		for _, c := range parts {
			c.Named = slices.ContainsFunc(l.named, func(p string) bool { return isWithin(p, c.Path) })
			found = append(found, c)
		}
	}
	return found
}

// split returns e as one candidate or, if it is a folder that cannot be copied whole, as several.
func (s *survey) split(p string, e *entry) (found []Candidate) {
	isPartlyThere := slices.ContainsFunc(s.Carried, func(carried string) bool { return isWithin(carried, p) })
	switch {
	case slices.Contains(s.Carried, p):
		return nil
	case !isPartlyThere && isSafe(s.Root, p, e):
		c := Candidate{Need: Need{Path: p}, entry: e}
		if isBuilt(s.Root, p, e) {
			c.Obstacle = Built
		}
		return []Candidate{c}
	case e.mode.IsDir():
		for _, child := range e.children {
			found = append(found, s.split(p+"/"+child.name, child)...)
		}
		return found
	}
	file := usersFile(s.Root, p)
	c := Candidate{Need: Need{Path: p}, Obstacle: Secret, standIn: file.StandIn()}
	if c.Settings, _ = file.Holds(); len(c.Settings) == 0 && isBuilt(s.Root, p, e) {
		c.Obstacle = Built
	}
	return []Candidate{c}
}

// splitLarge returns the files that the failure names in what is too large to copy, and a stand-in for the whole.
func (s *survey) splitLarge(l leftover) []Candidate {
	standIn := func(p string) Candidate {
		info, err := os.Stat(filepath.Join(s.Root, p))
		c := Candidate{Need: Need{Path: p}, Obstacle: Large, folder: err == nil && info.IsDir()}
		if err == nil && isBuilt(s.Root, p, &entry{mode: info.Mode()}) {
			c.Obstacle = Built
		}
		return c
	}
	var found []Candidate
	for _, p := range l.named {
		resolved, _ := filepath.EvalSymlinks(filepath.Join(s.Root, p))
		if e := s.listWhole(p); e != nil && p != l.path && resolved == filepath.Join(s.Root, p) {
			found = append(found, s.split(p, e)...)
		} else if p != l.path {
			found = append(found, standIn(p))
		}
	}
	return append(found, standIn(l.path))
}

// buildFolders name the folders into which code is compiled or bundled.
var buildFolders = []string{"dist", "build", "_build", "out", "bin", "obj", "lib", "target"}

// isBuilt reports whether e, at p in the user's checkout, has a program that was made from the project's code.
func isBuilt(root, p string, e *entry) bool {
	if e.mode.IsDir() {
		return slices.ContainsFunc(e.children, func(child *entry) bool { return isBuilt(root, p+"/"+child.name, child) })
	}
	head := toolchain.Head(filepath.Join(root, p), 4)
	isBinary := origin.IsCompiled(p) || text.HasAnyPrefix(head, "\x7fELF", "\xcf\xfa\xed\xfe", "\xca\xfe\xba\xbe", "!<ar", "\x00asm")
	inBuildFolder := slices.ContainsFunc(strings.Split(path.Dir(p), "/"), func(name string) bool {
		return slices.Contains(buildFolders, strings.TrimPrefix(name, "."))
	})
	return isBinary || inBuildFolder && (paths.IsCode(p) || strings.HasPrefix(head, "#!") || isArchive([]byte(head)))
}

// Makers returns the project's commands that may make what a failure is for want of. built has the candidates that are known to mend it.
func (in *Installed) Makers(ctx context.Context, f Failure, built []string) (found []Candidate, err error) {
	v, err := in.view(ctx, in.base)
	if err != nil {
		return nil, err
	}
	absent := slices.DeleteFunc(f.paths(), func(p string) bool {
		return v.Tracks(p) || slices.ContainsFunc(v.Carried, func(carried string) bool { return isWithin(p, carried) })
	})
	lack := toolchain.Lack{View: v, Base: in.base, Output: f.Output, Absent: slices.Concat(built, absent)}
	for _, tools := range registry.Toolchains {
		if tools.Builds.Makers != nil {
			for _, c := range tools.Builds.Makers(ctx, lack) {
				found = append(found, Candidate{Need: Need{Path: c.Dir, Argv: c.Argv}})
			}
		}
	}
	return found, nil
}

// try puts the request's candidates in the tree: copies of those that are safe to read, and stand-ins for the rest.
func (e *Env) try(context.Context) error {
	var copies []item
	for _, c := range e.req.Try {
		if c.entry != nil {
			copies = append(copies, item{c.Path, needed, c.entry})
		}
	}
	err := e.copyOnce(copies)
	for _, c := range e.req.Try {
		if c.entry != nil || c.Argv != nil || err != nil || !e.admit(c.Path) {
			continue
		}
		if c.folder {
			err = os.Mkdir(e.Path(c.Path), 0o755)
		} else {
			err = os.WriteFile(e.Path(c.Path), c.standIn, 0o755)
		}
	}
	return err
}

// tryCommands runs those among the request's candidates.
func (e *Env) tryCommands(ctx context.Context) error {
	for _, c := range e.req.Try {
		if c.Argv != nil {
			e.Attempt(ctx, c.Argv, c.Path)
		}
	}
	return ctx.Err()
}

// Files returns the paths of the candidate's files.
func (c Candidate) Files() (files []string) {
	if c.Argv != nil || c.folder {
		return nil
	}
	var add func(string, *entry)
	add = func(p string, e *entry) {
		if !e.mode.IsDir() {
			files = append(files, p)
		}
		for _, child := range e.children {
			add(p+"/"+child.name, child)
		}
	}
	add(c.Path, cmp.Or(c.entry, &entry{}))
	return files
}

// Outermost returns the ignored file or folder, of those that trees lack, in which p lies.
func (in *Installed) Outermost(p string) string {
	in.mu.Lock()
	defer in.mu.Unlock()
	for _, outer := range cmp.Or(in.surveyed, &survey{}).leftBehind {
		if isWithin(p, outer) {
			return outer
		}
	}
	return p
}

// CarryLine returns the line of the config that has these paths copied too.
func (in *Installed) CarryLine(more []string) string {
	list, _ := json.Marshal(slices.Concat(in.options.Carry, more)) // text always encodes
	return fmt.Sprintf(`"carry": %s`, strings.ReplaceAll(string(list), `","`, `", "`))
}
