package python

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"gateloop/evidence/deps/toolchain"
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
func (p *project) request(all []*project) (q pipRequest) {
	q.limits = slices.Concat(p.Constraints, p.Pins)
	q.wanted = absentFrom(p.Requirements, p.old.Requirements)
	for _, moved := range absentFrom(q.limits, slices.Concat(p.old.Constraints, p.old.Pins)) {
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
			switch isMain := r.Section == (pyreq.Section{}) && !isOtherList; {
			case met && !isWanted && (isMain || p.isInstalled(other.Manifest, r.Section)):
				narrowed.Extras = ""
				q.kept = append(q.kept, narrowed)
			case isMain:
				r, _ = p.Locked(r)
				q.limits = append(q.limits, r)
			}
		}
	}
	return q
}

// installWithPip installs with pip, or with uv's pip in an environment that has none.
func installWithPip(ctx context.Context, t *toolchain.Tree, p *project, all []*project) error {
	q := p.request(all)
	if len(q.wanted) == 0 {
		return nil
	}
	const quiet = "--disable-pip-version-check"
	pip := []string{"python3", "-m", "pip", "install", quiet, "--no-input"}
	if !p.venv.source.has("pip") {
		pip = []string{"uv", "pip", "install"}
		if !hasProgram(ctx, t, "uv", p.dir) {
			pip = []string{"pip3", "--python", p.venv.dir + "/bin/python", "install", quiet, "--no-input"}
		}
	}
	in := toolchain.Install{File: p.file, Dir: p.dir}
	if p.Hashes { // they are checked for all of a file, or not at all
		in.Commands = [][]string{append(pip, "-r", t.Path(p.file))}
		return t.Install(ctx, in)
	}
	// pip has no "or", so ranges that are joined by one are tried in turn, from the last.
	tries := 1
	for _, r := range slices.Concat(q.wanted, q.limits) {
		tries = max(tries, len(r.Ranges))
	}
	for try := range tries {
		// The lists lie beside the manifest, since paths in its options start there.
		lists, err := writeLists(t, path.Dir(p.file), p.Options, q, try)
		for _, list := range lists {
			defer os.Remove(list)
		}
		if err != nil {
			return err
		}
		wanted, kept, limits := lists[0], lists[1], lists[2]
		in.Commands = [][]string{slices.Concat(pip, []string{"-r", wanted, "-r", kept, "-c", limits})}
		if pip[0] == "uv" && !slices.ContainsFunc(q.wanted, func(r pyreq.Requirement) bool { return r.Place != "" }) { // no constraint may be a path
			// uv does not see the user's packages, and would download all that are kept. It only has to take them into account.
			pins := filepath.Join(t.Temp, "pins.txt")
			in.Commands = [][]string{
				{"uv", "pip", "compile", "--quiet", "--python", p.venv.dir + "/bin/python", wanted, kept, "-c", limits, "-o", pins},
				slices.Concat(pip, []string{"-r", wanted, "-c", pins}),
			}
		}
		gaps, notes := t.Gaps, t.Notes
		if err := t.Install(ctx, in); err != nil || t.Notes == notes || try == tries-1 {
			return err
		}
		t.Gaps, t.Notes = gaps, notes
	}
	return nil
}

// writeLists writes the three parts of a request as requirements files in a folder of the tree.
func writeLists(t *toolchain.Tree, dir string, options []string, q pipRequest, try int) (files []string, err error) {
	if !t.HasPlainParent(dir + "/list") {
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
		file, err := os.CreateTemp(t.Path(dir), ".requirements-*.txt")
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
