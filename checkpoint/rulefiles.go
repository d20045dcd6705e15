package checkpoint

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"path"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// maxRuleFile bounds what is read of a .gitignore or a .gitattributes.
const maxRuleFile = 5 << 20

// Git tries every rule on every path, and a rule with many "**" in every way. So an agent may add only so many rules to one file.
const (
	maxNewRules    = 5000
	maxDoubleStars = 4 // a rule with more counts as too many by itself
)

func countRules(content []byte) (n int) {
	for line := range bytes.Lines(content) {
		switch {
		case len(bytes.TrimSpace(line)) == 0 || line[0] == '#':
		case bytes.Count(line, []byte("**/")) > maxDoubleStars:
			n += maxNewRules + 1
		default:
			n++
		}
	}
	return n
}

// readRules returns as many whole lines of a file as the limit allows. As for git, what cannot be read has no rules.
func readRules(name string) (rules []byte, whole bool) {
	in, _, err := openRegular(name)
	if err != nil {
		return nil, true
	}
	defer in.Close()
	if rules, _ = io.ReadAll(io.LimitReader(in, maxRuleFile+1)); len(rules) > maxRuleFile {
		return rules[:bytes.LastIndexByte(rules, '\n')+1], false
	}
	return rules, true
}

// earlierRules reports whether an agent has left a rule file past the limits, and if so returns the rules that it had before.
func (c *capture) earlierRules(ctx context.Context, file string) (earlier []byte, excessive bool) {
	if name := path.Base(file); !c.own || name != ".gitignore" && name != ".gitattributes" {
		return nil, false
	}
	rules, whole := readRules(filepath.Join(c.dir, file))
	count := countRules(rules)
	if whole && count <= maxNewRules {
		return nil, false
	}
	if old := lookup(c.index.files, file); old.Mode.IsRegular() {
		earlier, _ = c.repo.ReadBlob(ctx, old.Blob)
	}
	return earlier, count > countRules(earlier)+maxNewRules || !whole && len(earlier) <= maxRuleFile
}

// ruleFiles are the files of one name, .gitignore or .gitattributes, that git reads in each folder above a path.
// Git would wait on a pipe for ever, and read a file whole whatever its size. Where there is one, it is shown a stand-in for the tree.
type ruleFiles struct {
	tree           *capture
	name           string
	looked, copied map[string]bool // folders, by unsafeAbove and by copyAbove
}

func (c *capture) ruleFiles(name string) ruleFiles {
	return ruleFiles{c, name, map[string]bool{}, map[string]bool{}}
}

// unsafeAbove reports whether git must be kept from one of the files above file. It looks in no folder twice.
func (f ruleFiles) unsafeAbove(ctx context.Context, file string) bool {
	for dir := path.Dir(file); !f.looked[dir]; dir = path.Dir(dir) {
		f.looked[dir] = true
		if now, _ := look(unix.AT_FDCWD, filepath.Join(f.tree.dir, dir, f.name)); now.mode == modeSpecial || now.size > maxRuleFile {
			return true
		}
		if _, excessive := f.tree.earlierRules(ctx, path.Join(dir, f.name)); excessive {
			return true
		}
	}
	return false
}

// copyAbove gives the folder standIn the rules that count of each of the files above file.
func (f ruleFiles) copyAbove(ctx context.Context, file, standIn string) error {
	for dir := path.Dir(file); !f.copied[dir]; dir = path.Dir(dir) {
		f.copied[dir] = true
		rules, excessive := f.tree.earlierRules(ctx, path.Join(dir, f.name))
		if !excessive {
			rules, _ = readRules(filepath.Join(f.tree.dir, dir, f.name))
		}
		if len(rules) == 0 {
			continue
		}
		to := filepath.Join(standIn, dir)
		if err := errors.Join(os.MkdirAll(to, 0o700), os.WriteFile(filepath.Join(to, f.name), rules, 0o600)); err != nil {
			return err
		}
	}
	return nil
}
