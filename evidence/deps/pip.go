package deps

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"gateloop/evidence/lang/python/pyreq"
	"gateloop/internal/text"
)

// pipRequest is what pip is asked for.
type pipRequest struct {
	wanted []pyreq.Requirement
	// kept are requirements that the installed packages meet. As pip's own they make it respect what those packages need in turn.
	kept   []pyreq.Requirement
	limits []pyreq.Requirement
}

// request returns what is new in p, within the limits of its lockfile and of the other manifests of its folder.
func (p *pythonProject) request(all []*pythonProject) (q pipRequest) {
	q.limits = slices.Concat(p.Constraints, p.Pins)
	q.wanted = news(p.Requirements, p.old.Requirements)
	for _, moved := range news(q.limits, slices.Concat(p.old.Constraints, p.old.Pins)) {
		if p.installed[moved.Name] != nil && len(moved.Ranges) > 0 {
			q.wanted = append(q.wanted, pyreq.Requirement{Name: moved.Name, Marker: moved.Marker})
		}
	}
	for i := range q.wanted {
		q.wanted[i], _ = p.Locked(q.wanted[i])
	}
	for _, other := range all {
		if other.dir != p.dir {
			continue
		}
		for _, r := range other.Requirements {
			isWanted := slices.ContainsFunc(q.wanted, func(w pyreq.Requirement) bool { return w.Name == r.Name })
			isOtherList := other != p && text.HasAnySuffix(other.file, ".txt", ".in") // it may be for another environment
			if r.Place != "" || r.Source != "" || isWanted && isOtherList {
				continue
			}
			narrowed, met := r, false
			if d := p.installed[r.Name]; d != nil {
				narrowed, met = r.At(d.version)
			}
			switch isMain := r.Section == (pyreq.Section{}); {
			case met && !isWanted && (isMain && !isOtherList || p.isInstalled(other.Manifest, r.Section)):
				narrowed.Extras = ""
				q.kept = append(q.kept, narrowed)
			case isMain && !isOtherList:
				r, _ = p.Locked(r)
				q.limits = append(q.limits, r)
			}
		}
	}
	return q
}

// installWithPip installs with pip, or with uv's pip in an environment that has none.
func (e *Env) installWithPip(ctx context.Context, p *pythonProject, all []*pythonProject) error {
	q := p.request(all)
	if len(q.wanted) == 0 {
		return nil
	}
	const quiet = "--disable-pip-version-check"
	pip := []string{"python3", "-m", "pip", "install", quiet, "--no-input"}
	if !p.venv.source.has("pip") {
		pip = []string{"uv", "pip", "install"}
		if !e.hasProgram(ctx, "uv", p.dir) {
			pip = []string{"pip3", "--python", p.venv.dir + "/bin/python", "install", quiet, "--no-input"}
		}
	}
	in := install{file: p.file, dir: p.dir}
	if p.Hashes { // they are checked for all of a file, or not at all
		in.commands = [][]string{append(pip, "-r", e.path(p.file))}
		return e.runInstall(ctx, in)
	}
	// pip has no "or", so ranges that are joined by one are tried in turn, from the last.
	tries := 1
	for _, r := range slices.Concat(q.wanted, q.limits) {
		tries = max(tries, len(r.Ranges))
	}
	for try := range tries {
		// The lists lie beside the manifest, since paths in its options start there.
		lists, err := e.writeLists(path.Dir(p.file), p.Options, q, try)
		defer removeFiles(lists)
		if err != nil {
			return err
		}
		wanted, kept, limits := lists[0], lists[1], lists[2]
		in.commands = [][]string{slices.Concat(pip, []string{"-r", wanted, "-r", kept, "-c", limits})}
		if pip[0] == "uv" && !slices.ContainsFunc(q.wanted, func(r pyreq.Requirement) bool { return r.Place != "" }) { // no constraint may be a path
			// uv does not see the user's packages, and would download all that are kept. It only has to take them into account.
			pins := filepath.Join(e.slot.temp, "pins.txt")
			in.commands = [][]string{
				{"uv", "pip", "compile", "--quiet", "--python", p.venv.dir + "/bin/python", wanted, kept, "-c", limits, "-o", pins},
				slices.Concat(pip, []string{"-r", wanted, "-c", pins}),
			}
		}
		gaps, notes := e.Gaps, e.Notes
		if err := e.runInstall(ctx, in); err != nil || e.Notes == notes || try == tries-1 {
			return err
		}
		e.Gaps, e.Notes = gaps, notes
	}
	return nil
}

// writeLists writes the three parts of a request as requirements files in a folder of the tree.
func (e *Env) writeLists(dir string, options []string, q pipRequest, try int) (files []string, err error) {
	if !e.plainParent(dir + "/list") {
		return nil, fmt.Errorf("%s is no plain folder", dir)
	}
	var limits []pyreq.Requirement
	for _, r := range q.limits {
		if r.Extras = ""; r.Name != "" && r.Source == "" { // pip takes no extras in a constraint
			limits = append(limits, r)
		}
	}
	for _, list := range [][]pyreq.Requirement{q.wanted, q.kept, limits} {
		lines := slices.Clone(options)
		for _, r := range list {
			lines = append(lines, r.Line(try))
		}
		file, err := os.CreateTemp(e.path(dir), ".requirements-*.txt")
		if err != nil {
			return files, err
		}
		files, options = append(files, file.Name()), nil
		_, err = file.WriteString(strings.Join(lines, "\n") + "\n")
		if err = cmp.Or(err, file.Close()); err != nil {
			return files, err
		}
	}
	return files, nil
}

func removeFiles(files []string) {
	for _, file := range files {
		_ = os.Remove(file)
	}
}
