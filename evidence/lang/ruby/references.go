package ruby

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"gateloop/evidence/lang"
	"gateloop/internal/text"
)

// Constants and methods are not checked: any file of a program, or of its gems, can define them anywhere.
var references = lang.References{
	WeighModule: weighModule, WeighPackage: weighPackage, BeforeMember: []string{":"},
	IsInstalled: isInstalled, AnyImportName: true,

	EnvWords: []string{"ENV"}, SettingsInCode: true,
	Variables: "RAILS_ENV RACK_ENV", VariablePrefixes: []string{"RUBY", "GEM_", "BUNDLE_", "BUNDLER_"},
	Commands: lang.Commands{Interpreters: []string{"ruby"}, Launchers: []string{"bundle exec"}},
}

// weighModule allows that other gems add to a folder of the project's, as rack-test has rack/test.
func weighModule(r lang.Reference) (o lang.Opinion) {
	if r.Import.Path[0] == '.' {
		return o
	}
	var gems []string
	for _, manifest := range r.Manifests(r.From) {
		for _, d := range r.Declared(manifest) {
			gems = append(gems, d.Name)
		}
	}
	own := gemsOf(r.Project).names
	gems = append(gems, pinned(r.Project, r.Above(path.Dir(r.From), "Gemfile.lock", "gems.locked"))...)
	for start := range lang.Up(r.Import.Path) {
		o.Exists = o.Exists || slices.ContainsFunc(gems, func(gem string) bool { return squeezed(gem) == squeezed(start) && !slices.Contains(own, gem) })
	}
	o.Doubt = weighPackage(r).Doubt
	return o
}

// weighPackage allows for folders that are put on the load path in ways that the tree does not show.
func weighPackage(r lang.Reference) (o lang.Opinion) {
	wanted := "/" + strings.TrimSuffix(r.Import.Path, ".rb") + ".rb"
	for _, file := range r.Named(path.Base(wanted)) {
		if file != r.From && strings.HasSuffix(file, wanted) {
			return lang.Opinion{Nearest: file, Doubt: "the project has a file of that name, which may be on the load path"}
		}
	}
	if text.ContainsOneOf(string(r.Read(r.From)), "bundler/inline", "$LOAD_PATH", "$:") && r.Target.Status == lang.External {
		o.Doubt = "the file arranges its own imports"
	}
	return o
}

func isInstalled(p *lang.Project, host lang.Host, from, pkg string) bool {
	dirs := slices.Clone(lang.Cached(p, "ruby host", "", func() []string {
		return host.Lines(host.Program("ruby"), "-e", "puts $LOAD_PATH, Gem::Specification.flat_map(&:full_require_paths)")
	}))
	for _, dir := range host.Above(from) {
		bundled, _ := fs.Glob(os.DirFS(dir), "vendor/bundle/ruby/*/gems/*/lib")
		for _, lib := range bundled {
			dirs = append(dirs, filepath.Join(dir, lib))
		}
	}
	return slices.ContainsFunc(dirs, func(dir string) bool {
		return lang.Exists(dir, pkg) || lang.Exists(dir, pkg+".rb") || lang.Exists(dir, pkg+".so")
	})
}
