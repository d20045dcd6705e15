package deps

import (
	"context"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"gateloop/evidence/deps/toolchain"
	"gateloop/evidence/lang/registry"
)

// reference is a path in a manifest that means something else when the tree lies elsewhere:
// it is absolute, or leaves the repository.
type reference struct {
	manifest string
	written  string
	target   string // what it means in the user's checkout
	// isVendored means that the code is in the tree, and that its tool insists on the path as it was.
	isVendored bool
}

// outsideRefs returns the references of a tree's manifests, and of the ignored ones that it gets.
func outsideRefs(v toolchain.View) (refs []reference) {
	for _, tools := range registry.Toolchains {
		for _, manifest := range slices.Concat(v.Manifests, v.Carried) {
			localPaths, dir := tools.LocalPaths[path.Base(manifest)], path.Dir(manifest)
			if localPaths == nil {
				continue
			}
			data, err := fs.ReadFile(v.FS, manifest)
			if err != nil {
				data = []byte(toolchain.Read(v.Root, manifest))
			}
			isVendored := slices.ContainsFunc(tools.Ignored.Installed, func(mark string) bool { return v.Tracks(dir, mark) })
			for _, written := range localPaths(data) {
				if filepath.IsAbs(written) {
					refs = append(refs, reference{manifest, written, filepath.Clean(written), isVendored})
				} else if p := filepath.Join(dir, written); !filepath.IsLocal(p) {
					refs = append(refs, reference{manifest, written, filepath.Join(v.Root, p), isVendored})
				}
			}
		}
	}
	return refs
}

// reachOutside keeps search paths and references meaning what they mean in the user's checkout, but with the tree in its place.
func (e *Env) reachOutside(context.Context) error {
	for _, name := range searchPaths {
		list := filepath.SplitList(e.Vars.Get(name))
		for i := range list {
			list[i] = e.RetargetPath(list[i])
		}
		if value := strings.Join(list, ":"); value != e.Vars.Get(name) {
			e.Set(name, value)
		}
	}
	for _, ref := range outsideRefs(e.View) {
		file := e.Path(ref.manifest)
		switch info, err := os.Lstat(file); {
		case ref.isVendored:
		case e.Agent && e.Tracks(ref.manifest):
			// An edit would enter the patch, so a link beside the worktree stands for the folder, where there is room.
			if !filepath.IsAbs(ref.written) {
				e.Repo.LinkBesideWorktree(e.Dir, ref.target, filepath.Join(filepath.Dir(file), ref.written))
			}
		case err == nil && info.Mode().IsRegular():
			e.Respelled = append(e.Respelled, ref.manifest)
			content := toolchain.Respell(toolchain.Read(file), ref.written, e.RetargetPath(ref.target))
			if err := os.WriteFile(file, []byte(content), 0o644); err != nil {
				return err
			}
		}
	}
	return nil
}
