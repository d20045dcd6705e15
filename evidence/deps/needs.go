package deps

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/gofrs/flock"

	"gateloop/checkpoint"
	"gateloop/evidence/deps/toolchain"
	"gateloop/evidence/paths"
	"gateloop/executor/proc"
	"gateloop/internal/text"
	"gateloop/trace"
)

// A Need is something that checks may fail without: an ignored path of the user's checkout, or a command that makes ignored files.
type Need struct {
	// Path is the file or folder, or else the folder in which Argv runs.
	Path string   `json:"path"`
	Argv []string `json:"argv,omitempty"`
}

func (n Need) String() string {
	switch {
	case n.Argv == nil:
		return n.Path
	case n.Path == ".":
		return "`" + proc.Join(n.Argv) + "`"
	}
	return "`" + proc.Join(n.Argv) + "` in " + n.Path
}

// Equal reports whether n and other are the same.
func (n Need) Equal(other Need) bool { return n.Path == other.Path && slices.Equal(n.Argv, other.Argv) }

// Needs are those that a repository's checks were seen to have. Every tree gets them.
type Needs []Need

// HasCommand reports whether one of them is a command.
func (needs Needs) HasCommand() bool {
	return slices.ContainsFunc(needs, func(n Need) bool { return n.Argv != nil })
}

// notes tell the user what was done for them.
func (needs Needs) notes() (notes []string) {
	var files, commands []string
	for _, n := range needs {
		if n.Argv == nil {
			files = append(files, n.String())
		} else {
			commands = append(commands, n.String())
		}
	}
	if len(files) > 0 {
		notes = append(notes, "The checks need what git ignores, so each tree got a copy of your "+text.Few(files)+". No credential was found in that.")
	}
	if len(commands) > 0 {
		notes = append(notes, "The checks need generated files that your checkout lacks or has in an old version, or that must follow the code. "+
			"So each tree ran "+text.Few(commands)+".")
	}
	return notes
}

// storedNeeds is the file that keeps them for later runs.
type storedNeeds struct {
	Needs Needs `json:"needs"`
	// Installed is the [survey.stamp] under which the commands were needed. Once the user installs or generates anew, they may not be.
	Installed uint64 `json:"installed"`
}

func needsFile(repo *checkpoint.Repo) string {
	return filepath.Join(repo.Outer().CacheDir, "needs.json")
}

// readNeeds returns the stored needs that still hold.
func (s *survey) readNeeds() Needs {
	var stored storedNeeds
	data, _ := os.ReadFile(needsFile(s.Repo))
	_ = json.Unmarshal(data, &stored) // what is lost is found again
	isOutdated := stored.Needs.HasCommand() && stored.Installed != s.stamp()
	return slices.DeleteFunc(stored.Needs, func(n Need) bool { return !filepath.IsLocal(n.Path) || n.Argv != nil && isOutdated })
}

// stamp changes with what the user has installed or generated, with the project's commands, and with what git ignores.
func (s *survey) stamp() (stamp uint64) {
	for _, f := range s.Files {
		if path.Base(f.Path) == ".gitignore" || paths.IsManifest(f.Path) {
			stamp = toolchain.Hash(string(f.Blob), stamp)
		}
	}
	for _, it := range s.items {
		if it.role == packages || it.role == build || it.role == generated {
			stamp = toolchain.Hash(it.path, stamp, it.entry.stamp)
		}
	}
	return stamp
}

// takeNeeds adds those of the stored needs that are still safe to bring along.
func (s *survey) takeNeeds(setup string) {
	for _, n := range s.readNeeds() {
		isLeftBehind := slices.ContainsFunc(s.leftBehind, func(p string) bool { return isWithin(n.Path, p) })
		switch {
		case n.Argv != nil && setup == "":
		case n.Argv != nil || !isLeftBehind:
			continue
		default:
			e := s.listWhole(n.Path)
			if e == nil || isBuilt(s.Root, n.Path, e) || !isSafe(s.Root, n.Path, e) {
				continue
			}
			s.items, s.Carried = append(s.items, item{n.Path, needed, e}), append(s.Carried, n.Path)
		}
		s.needs = append(s.needs, n)
	}
}

// listWhole describes a path of the user's checkout. It returns nil if that is gone, or too large to read.
func (s *survey) listWhole(p string) *entry {
	info, err := os.Lstat(filepath.Join(s.Root, p))
	if err != nil || info.Mode().Type()&^(os.ModeDir|os.ModeSymlink) != 0 {
		return nil
	}
	return list(s.Root, p, info, maxVetted, nil)
}

// Learn has every tree from now on get these too, in this run and in later ones.
func (in *Installed) Learn(ctx context.Context, needs Needs) error {
	s, err := in.survey(ctx)
	if err != nil {
		return err
	}
	lock := flock.New(needsFile(in.repo) + ".lock")
	if err := lock.Lock(); err != nil {
		return err
	}
	defer lock.Close()
	all := s.readNeeds()
	for _, n := range needs {
		if !slices.ContainsFunc(all, n.Equal) {
			all = append(all, n)
		}
	}
	in.mu.Lock()
	defer in.mu.Unlock()
	in.surveyed = nil
	return trace.WriteJSON(needsFile(in.repo), storedNeeds{all, s.stamp()})
}

// forgetNeeds has the next run find them again.
func forgetNeeds(repo *checkpoint.Repo) error {
	if err := os.Remove(needsFile(repo)); !errors.Is(err, os.ErrNotExist) {
		return err
	}
	return nil
}

// supply gives the tree those of the known needs that it does not have yet. The files of a new tree came with the other copies.
func (e *Env) supply(ctx context.Context) error {
	for _, n := range e.survey.needs {
		if slices.ContainsFunc(e.Brought, n.Equal) || n.Argv == nil && e.touchesHidden(n.Path) {
			continue
		}
		if e.Brought = append(e.Brought, n); n.Argv != nil {
			e.Attempt(ctx, n.Argv, n.Path)
			e.DropRemade()
		}
	}
	return ctx.Err()
}

// CatchUp gives a tree what its checks have been seen to need since it was provisioned. It reports whether it ran a command.
func (e *Env) CatchUp(ctx context.Context) (ran bool, err error) {
	s, err := e.req.Installed.survey(ctx)
	if err != nil || s == e.survey || e.InPlace() {
		return false, err
	}
	e.survey = s
	fresh := slices.DeleteFunc(slices.Clone(s.items), func(it item) bool { return it.role != needed || slices.Contains(e.Exclude, it.path) })
	if err := e.copyOnce(fresh); err != nil {
		return false, err
	}
	known := len(e.Brought)
	err = e.supply(ctx)
	return e.Brought[known:].HasCommand(), err
}

// Notes says what trees get unasked for the sake of the checks, and what they do not get for the sake of a credential.
func (in *Installed) Notes() []string {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.surveyed == nil {
		return nil
	}
	notes := in.surveyed.needs.notes()
	if secrets := in.surveyed.secrets; len(secrets) > 0 {
		notes = append(notes, notCopied(secrets))
	}
	return notes
}

func notCopied(files []string) string {
	return "Your ignored " + text.Few(files) + ` may hold a credential, and so was not copied. "carry" in gateloop.json copies a file all the same.`
}
