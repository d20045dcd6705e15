package ruby

import (
	"path"
	"slices"
	"strings"

	"gateloop/evidence/lang"
	"gateloop/internal/text"
)

// An import's Path is the argument of require or autoload. That of require_relative starts with "./" or "../".
var modules = lang.Modules{
	ListsDependencies: isManifest, Dependencies: dependencies, Scope: lang.AllManifests, Provides: provides, Pinned: pinned,
	ImportWord: func(gem string) string { return strings.Split(gem, "-")[0] },

	Locate: locate, Standard: standard, MayUse: mayUse, Depends: depends,
}

// standard has what comes with Ruby 3.0 to 4.0, by the start of its path: the default gems, and the bundled ones.
const standard lang.WordSet = `
English abbrev base64 benchmark bigdecimal bundled_gems bundler cgi complex continuation coverage csv date dbm debug delegate did_you_mean digest drb
enc enumerator erb error_highlight etc expect fcntl fiber fiddle fileutils find forwardable gdbm getoptlong io/console io/nonblock io/wait ipaddr irb
json kconv logger matrix minitest mkmf monitor mutex_m net/ftp net/http net/https net/imap net/pop net/protocol net/smtp nkf objspace observer
open-uri open3 openssl optionparser optparse ostruct pathname power_assert pp prettyprint prime prism pstore psych pty racc rake random rational
rbconfig rbs rdoc readline reline resolv resolv-replace rexml rinda ripper rss ruby2_keywords rubygems securerandom set shellwords singleton socket
stringio strscan syntax_suggest syslog tempfile test/unit thread time timeout tmpdir tracer tsort un unicode_normalize uri weakref win32 win32ole yaml zlib`

func locate(p *lang.Project, from string, imp lang.Import) lang.Target {
	name, dir := strings.TrimSuffix(imp.Path, ".rb"), path.Dir(from)
	if name == "" || name[0] == '/' || text.HasAnySuffix(name, ".so", ".bundle", ".jar") {
		return lang.Target{}
	}
	above := slices.Collect(lang.Up(dir))
	if text.HasAnyPrefix(name, "./", "../") { // With require, it starts from the folder that the program is run in.
		if files := search(p, above, name); len(files) > 0 {
			return lang.InFiles(files...)
		}
		return missing(p, path.Join(dir, name))
	}
	roots := loadPath(p, dir)
	pkg, rest, _ := strings.Cut(name, "/")
	if second, _, _ := strings.Cut(rest, "/"); slices.Contains([]string{"net", "io", "test"}, pkg) { // Unrelated gems share these.
		pkg = path.Join(pkg, second)
	}
	if files := search(p, roots, name); len(files) > 0 {
		return lang.InFiles(files...)
	}
	for _, root := range roots {
		isOwnGem := slices.Contains(gemsOf(p).names, pkg) && len(p.Under(path.Join(root, pkg))) > 0
		if isOwnGem || p.Has(path.Join(root, pkg+".rb")) && !standard.Has(pkg) {
			return missing(p, path.Join(root, name))
		}
	}
	if standard.Has(pkg) {
		return lang.Target{Status: lang.Standard}
	}
	if files := search(p, above, name); len(files) > 0 { // Scripts often put their own folder on the load path.
		return lang.InFiles(files...)
	}
	if isCompiled(p, name) {
		return lang.Target{}
	}
	return lang.Target{Status: lang.External, Package: pkg}
}

// loadPath returns the folders that RSpec, Rake, Rails and Bundler put on the load path of a file in dir, nearest first.
func loadPath(p *lang.Project, dir string) []string {
	return lang.Cached(p, "ruby load path", dir, func() (roots []string) {
		for dir := range lang.Up(dir) {
			if isInLib := strings.Contains("/"+dir+"/", "/lib/"); !isInLib {
				roots = append(roots, path.Join(dir, "lib"), path.Join(dir, "spec"), path.Join(dir, "test"))
			}
		}
		return slices.DeleteFunc(append(roots, gemsOf(p).folders...), func(root string) bool { return len(p.Under(root)) == 0 })
	})
}

// search returns the first file that name means under one of the roots.
func search(p *lang.Project, roots []string, name string) []string {
	for _, root := range roots {
		if file := path.Join(root, name) + ".rb"; p.Has(file) {
			return []string{file}
		}
	}
	return nil
}

// missing returns the target for a file that is not at wanted. A build may make it from a grammar, a template or C.
func missing(p *lang.Project, wanted string) lang.Target {
	if len(p.WithStem(wanted)) > 0 || isCompiled(p, wanted) {
		return lang.Target{}
	}
	return lang.Target{Status: lang.Missing, Wanted: wanted}
}

// isCompiled reports whether the build script of one of the tree's extensions has the last word of name.
func isCompiled(p *lang.Project, name string) bool {
	return slices.ContainsFunc(p.Named("extconf.rb"), func(script string) bool { return text.HasWord(p.Read(script), path.Base(name)) })
}

// namesake returns the class or module that a file is named for.
func namesake(p *lang.Project, file string) (lang.Def, bool) {
	for _, d := range p.Parse(file)[0].Defs {
		if (d.Kind == lang.KindClass || d.Kind == lang.KindModule) && squeezed(d.Name) == squeezed(lang.Stem(file)) {
			return d, true
		}
	}
	return lang.Def{}, false
}

func mayUse(p *lang.Project, file string) []string {
	found := p.Containing(lang.Stem(file))
	if d, ok := namesake(p, file); ok {
		found = append(found, p.Containing(d.Name)...)
	}
	return found
}

// depends counts a use of the file's constant, since one require, or an autoloader, serves the whole program.
func depends(p *lang.Project, user, file string, imported bool) bool {
	d, ok := namesake(p, file)
	if imported || !ok {
		return imported
	}
	namespace := d.Parent[strings.LastIndexAny(d.Parent, ":.")+1:]
	return p.Parse(user)[0].Mentions(d.Name) && (namespace == "" || text.HasWord(p.Read(user), namespace))
}
