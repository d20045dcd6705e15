package deps

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path"
	"path/filepath"
	"slices"

	"gateloop/evidence/paths"
)

// Fingerprint returns a value that changes with anything that argv, run in dir on the base, takes from outside that tree.
func (in *Installed) Fingerprint(ctx context.Context, argv []string, dir string) (string, error) {
	s, err := in.survey(ctx)
	if err != nil {
		return "", err
	}
	sum := sha256.New()
	fmt.Fprintf(sum, "%#v\n", in.options)
	fmt.Fprintln(sum, baseCachesID(in.repo))
	for _, it := range s.items {
		fmt.Fprintln(sum, it.path, it.entry.stamp)
	}
	for _, python := range in.pythons(ctx, s, argv[0], dir) {
		StampFiles(sum, python.base)
		for _, site := range python.sites {
			if names, err := os.ReadDir(site); err == nil {
				for _, name := range names {
					if name.Name() != "__pycache__" {
						StampFiles(sum, filepath.Join(site, name.Name()))
					}
				}
			}
		}
	}
	for _, ref := range s.outsideRefs(in.repo.FS(ctx, in.base), s.layout) {
		if _, inside := paths.Under(ref.target, s.root); inside {
			continue
		}
		if info, err := os.Stat(ref.target); err == nil {
			skip := func(p string) bool { return slices.Contains([]string{".git", "target", "node_modules"}, path.Base(p)) }
			stamp := rand.Uint64() // what is too large to look at never counts as the same
			if folder := list("/", ref.target, info, maxUnasked, skip); folder != nil {
				stamp = folder.stamp
			}
			fmt.Fprintln(sum, ref.target, stamp)
		}
	}
	StampFiles(sum, s.outerWorkspace(), goEnvFile(), filepath.Join(cargoHome(), "config.toml"), home(".m2/settings.xml"), home(".gradle/gradle.properties"))
	return hex.EncodeToString(sum.Sum(nil)), nil
}

// StampFiles writes what changes when one of the files does.
func StampFiles(w io.Writer, files ...string) {
	for _, file := range files {
		if info, err := os.Stat(file); err == nil {
			fmt.Fprintln(w, file, Stamp(info))
		}
	}
}
