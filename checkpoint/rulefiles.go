package checkpoint

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// maxRuleFile bounds what is read of a .gitignore or a .gitattributes.
const maxRuleFile = 5 << 20

// ruleFiles are the files of one name, .gitignore or .gitattributes, that git reads in each folder above a path.
// Git would wait on a pipe for ever, and read a file whole whatever its size. Where there is one, it is shown a stand-in for the tree.
type ruleFiles struct {
	root, name     string
	looked, copied map[string]bool // folders, by unsafeAbove and by copyAbove
}

func newRuleFiles(root, name string) ruleFiles {
	return ruleFiles{root, name, map[string]bool{}, map[string]bool{}}
}

// unsafeAbove reports whether git must be kept from one of the files above file. It looks in no folder twice.
func (f ruleFiles) unsafeAbove(file string) bool {
	for dir := path.Dir(file); !f.looked[dir]; dir = path.Dir(dir) {
		f.looked[dir] = true
		if now, _ := look(unix.AT_FDCWD, filepath.Join(f.root, dir, f.name)); now.mode == modeSpecial || now.size > maxRuleFile {
			return true
		}
	}
	return false
}

// copyAbove gives the folder standIn as many whole lines as the limit allows of each of the files above file.
func (f ruleFiles) copyAbove(file, standIn string) error {
	for dir := path.Dir(file); !f.copied[dir]; dir = path.Dir(dir) {
		f.copied[dir] = true
		in, _, err := openRegular(filepath.Join(f.root, dir, f.name))
		if err != nil {
			continue // as for git, what cannot be read has no rules
		}
		rules, err := io.ReadAll(io.LimitReader(in, maxRuleFile+1))
		if len(rules) > maxRuleFile {
			rules = rules[:bytes.LastIndexByte(rules, '\n')+1]
		}
		to := filepath.Join(standIn, dir)
		if err := errors.Join(err, in.Close(), os.MkdirAll(to, 0o700), os.WriteFile(filepath.Join(to, f.name), rules, 0o600)); err != nil {
			return err
		}
	}
	return nil
}
