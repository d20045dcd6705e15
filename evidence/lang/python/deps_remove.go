package python

import (
	"encoding/csv"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"gateloop/evidence/deps/toolchain"
	"gateloop/evidence/lang/python/pyreq"
)

// distribution is an installed Python package.
type distribution struct {
	site, info string // its metadata is in the folder site/info
	version    string
}

// distributions returns the packages in these folders, by name. The first folder that has one counts.
func distributions(sites ...string) map[string]*distribution {
	found := map[string]*distribution{}
	for _, site := range slices.Backward(sites) {
		entries, _ := os.ReadDir(site)
		for _, entry := range entries {
			if ext := path.Ext(entry.Name()); ext == ".dist-info" || ext == ".egg-info" {
				name, version, _ := strings.Cut(strings.TrimSuffix(entry.Name(), ext), "-")
				version, _, _ = strings.Cut(version, "-")
				found[pyreq.Normalize(name)] = &distribution{site, entry.Name(), version}
			}
		}
	}
	return found
}

func (d *distribution) read(name string) string {
	return toolchain.Read(d.site, d.info, name)
}

// needs returns what the package asks for, on any system. What an extra asks for has "extra" in its marker.
func (d *distribution) needs() (found []pyreq.Requirement) {
	header, _, _ := strings.Cut(d.read("METADATA"), "\n\n")
	for line := range strings.Lines(header) {
		if need, ok := strings.CutPrefix(line, "Requires-Dist:"); ok {
			found = append(found, pyreq.Parse(need))
		}
	}
	marker := ""
	for line := range strings.Lines(d.read("requires.txt")) { // of an egg, with headers such as [extra:marker]
		switch {
		case strings.HasPrefix(line, "[:"):
			marker = ""
		case line[0] == '[':
			marker = "; extra"
		default:
			found = append(found, pyreq.Parse(strings.TrimSpace(line)+marker))
		}
	}
	return found
}

// addNeeded adds r's package to needed, with all that it needs. The value says whether its extras count.
func addNeeded(needed map[string]bool, installed map[string]*distribution, r pyreq.Requirement) {
	extras, seen := needed[r.Name]
	if seen && (extras || r.Extras == "") {
		return
	}
	if needed[r.Name] = r.Extras != ""; installed[r.Name] == nil {
		return
	}
	for _, next := range installed[r.Name].needs() {
		if r.Extras != "" || !strings.Contains(next.Marker, "extra") {
			addNeeded(needed, installed, next)
		}
	}
}

// hideRemoved takes from the tree's environments the packages that only what the change removes has asked for.
func hideRemoved(t *toolchain.Tree, projects []*project) (err error) {
	removed := map[*venv][]pyreq.Requirement{}
	asked := []pyreq.Requirement{{Name: "pip"}, {Name: "pytest"}}
	for _, p := range projects {
		asked = slices.Concat(asked, p.Requirements, p.Pins)
		if p.venv == nil || p.Err != nil {
			continue
		}
		// A setup.py may still ask for a package in a way that we cannot read.
		script, _ := fs.ReadFile(t.FS, path.Join(p.dir, "setup.py"))
		for _, r := range absentFrom(slices.Concat(p.old.Requirements, p.old.Pins), slices.Concat(p.Requirements, p.Pins)) {
			if r.Name != "" && !pyreq.Mentions(script, r.Name) {
				removed[p.venv] = append(removed[p.venv], r)
			}
		}
	}
	for v, list := range removed {
		err = errors.Join(err, v.hide(unneeded(distributions(append([]string{v.site}, v.source.sites...)...), list, asked)))
	}
	return err
}

// unneeded returns the installed packages that those in removed have brought, and that nothing else needs.
func unneeded(installed map[string]*distribution, removed, asked []pyreq.Requirement) (found []*distribution) {
	brought, needed := map[string]bool{}, map[string]bool{}
	for _, r := range removed {
		addNeeded(brought, installed, r)
	}
	for _, r := range asked {
		addNeeded(needed, installed, r)
	}
	for name, d := range installed {
		// The project itself is installed from a folder, and its metadata has the old requirements.
		if _, suspect := brought[name]; !suspect && !strings.Contains(d.read("direct_url.json"), `"dir_info"`) {
			addNeeded(needed, installed, pyreq.Requirement{Name: name})
		}
	}
	for _, name := range slices.Sorted(maps.Keys(brought)) {
		if _, stays := needed[name]; !stays && installed[name] != nil {
			found = append(found, installed[name])
		}
	}
	return found
}

// hide makes v read, in place of each folder of the user's that has one of these packages, a folder of links to all else in it.
func (v *venv) hide(packages []*distribution) error {
	hidden := map[string]map[string]bool{} // by site: true for a path to leave out, false for a folder above one
	for _, d := range packages {
		if hidden[d.site] == nil {
			hidden[d.site] = map[string]bool{}
		}
		record := csv.NewReader(strings.NewReader(d.read("RECORD")))
		record.FieldsPerRecord = -1
		rows, _ := record.ReadAll()
		files := []string{d.info}
		for _, row := range rows {
			files = append(files, row[0])
		}
		if len(rows) == 0 { // a system's packages have no such list
			for _, module := range append(strings.Fields(d.read("top_level.txt")), strings.Split(d.info, "-")[0]) {
				files = append(files, module, module+".py")
			}
		}
		for _, file := range slices.DeleteFunc(files, func(file string) bool { return !filepath.IsLocal(file) }) {
			for dir := path.Dir(file); dir != "." && dir != d.info; dir = path.Dir(dir) {
				hidden[d.site][dir] = false
			}
			if hidden[d.site][file] = true; path.Ext(file) == ".pth" {
				_ = os.Remove(filepath.Join(v.site, path.Base(file)))
			}
		}
	}
	delete(hidden, v.site)
	pathFile := filepath.Join(v.site, searchPathFile)
	folders := strings.Split(toolchain.Read(pathFile), "\n")
	for i, site := range folders {
		if hidden[site] == nil {
			continue
		}
		view, err := os.MkdirTemp(v.dir, "packages")
		if err := errors.Join(err, linkAllBut(hidden[site], site, view, ".")); err != nil {
			return err
		}
		folders[i] = view
	}
	return errors.Join(os.Remove(pathFile), os.WriteFile(pathFile, []byte(strings.Join(folders, "\n")), 0o644))
}

// linkAllBut creates no folder that would be empty, which Python would take for a package.
func linkAllBut(hidden map[string]bool, site, view, dir string) error {
	entries, err := os.ReadDir(filepath.Join(site, dir))
	for _, entry := range entries {
		p := path.Join(dir, entry.Name())
		switch leftOut, listed := hidden[p]; {
		case leftOut || entry.Name() == "__pycache__":
		case listed:
			err = errors.Join(err, linkAllBut(hidden, site, view, p))
		default:
			err = errors.Join(err, os.MkdirAll(filepath.Join(view, dir), 0o755), os.Symlink(filepath.Join(site, p), filepath.Join(view, p)))
		}
	}
	return err
}
