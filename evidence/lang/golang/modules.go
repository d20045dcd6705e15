package golang

import (
	"go/version"
	"maps"
	"path"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"

	"gateloop/evidence/lang"
)

var modules = lang.Modules{
	ListsDependencies: lang.HasName("go.mod"), Dependencies: dependencies, Scope: lang.NearestManifest, Declares: declares, Pinned: pinned,
	Provides: func(module, pkg string) bool { return strings.HasPrefix(pkg, module+"/") },

	Locate: locate, Standard: standard, SeesSiblings: true, PackageIsFolder: true, ImportPath: importPathOf, MayUse: mayUse, Depends: depends,
	IsPrivate: func(file, pkg string) bool { return pkg == "main" || strings.Contains("/"+file, "/internal/") },
}

func dependencies(p *lang.Project, manifest string) (map[string]string, bool) {
	file, versions := parseGoMod(manifest, p.Read(manifest)), map[string]string{}
	if file == nil {
		return nil, false
	}
	for _, require := range file.Require {
		versions[require.Mod.Path] = require.Mod.Version
	}
	return versions, true
}

// declares counts the modules of the whole workspace.
func declares(p *lang.Project, from, pkg string) bool {
	m := moduleOf(p, from)
	if m == nil {
		return true
	}
	_, found := m.owner(pkg)
	return found
}

func pinned(p *lang.Project, lockfile string) (names []string) {
	for line := range strings.Lines(string(p.Read(lockfile))) {
		if module, _, ok := strings.Cut(line, " "); ok && !strings.Contains(line, "/go.mod ") {
			names = append(names, module)
		}
	}
	return names
}

func mayUse(p *lang.Project, file string) []string {
	found := p.Siblings(file)
	if importPath := importPathOf(p, file); importPath != "" && !strings.HasSuffix(file, "_test.go") {
		found = append(found, p.Containing(importPath)...)
	}
	return found
}

// depends asks for a name from the file too, since an import takes the whole package.
func depends(p *lang.Project, user, file string, imported bool) bool {
	parsed := p.Parse(user, file)
	return (imported || path.Dir(user) == path.Dir(file)) && slices.ContainsFunc(parsed[1].Defs, func(d lang.Def) bool {
		isUsed := parsed[0].Mentions(d.Name) && (d.Kind != lang.KindField || parsed[0].Mentions(d.Parent))
		return isUsed || d.Name == "init" && imported
	})
}

// A goModule is a go.mod, with the workspace that uses it.
type goModule struct {
	path, version string
	// dirs gives the folder of each module that the build can see, or "" for one from elsewhere.
	dirs map[string]string
}

func parseGoMod(name string, data []byte) *modfile.File {
	file, err := modfile.Parse(name, data, nil)
	if err != nil { // A newer directive, perhaps. The lax parser skips those, and replacements with them.
		file, err = modfile.ParseLax(name, data, nil)
	}
	if err != nil || file.Module == nil {
		return nil
	}
	return file
}

func moduleOf(p *lang.Project, from string) *goModule {
	name := p.Above(path.Dir(from), "go.mod")
	return lang.Cached(p, "go.mod", name, func() *goModule {
		file := parseGoMod(name, p.Read(name))
		if file == nil {
			return nil
		}
		m := &goModule{path: file.Module.Mod.Path, version: "go1.16", dirs: map[string]string{}}
		if file.Go != nil {
			m.version = "go" + file.Go.Version
		}
		m.add(name, file)
		workName := p.Above(path.Dir(name), "go.work")
		if work, err := modfile.ParseWork(workName, p.Read(workName), nil); err == nil {
			members := map[string]string{}
			for _, use := range work.Use {
				dir := path.Join(path.Dir(workName), use.Path)
				member := path.Join(dir, "go.mod")
				if other := parseGoMod(member, p.Read(member)); other != nil {
					m.add(member, other)
					members[other.Module.Mod.Path] = dir
				}
			}
			m.replace(workName, work.Replace)
			maps.Copy(m.dirs, members)
		}
		m.dirs[m.path] = path.Dir(name)
		return m
	})
}

func (m *goModule) add(name string, file *modfile.File) {
	for _, require := range file.Require {
		if _, known := m.dirs[require.Mod.Path]; !known {
			m.dirs[require.Mod.Path] = ""
		}
	}
	m.replace(name, file.Replace)
}

func (m *goModule) replace(name string, replacements []*modfile.Replace) {
	for _, replace := range replacements {
		if m.dirs[replace.Old.Path] = ""; strings.HasPrefix(replace.New.Path, ".") {
			m.dirs[replace.Old.Path] = path.Join(path.Dir(name), replace.New.Path)
		}
	}
}

// owner returns the module with the longest path that can hold the package.
func (m *goModule) owner(importPath string) (module string, found bool) {
	for module := range lang.Up(importPath) {
		if _, found := m.dirs[module]; found {
			return module, true
		}
	}
	return "", false
}

func locate(p *lang.Project, from string, imp lang.Import) lang.Target {
	importPath := imp.Path
	if importPath == "C" || standard.Has(importPath) {
		return lang.Target{Status: lang.Standard}
	}
	m := moduleOf(p, from)
	isRelative := importPath == "" || importPath[0] == '.'
	if m == nil || isRelative || m.path == "std" || m.path == "cmd" {
		return lang.Target{}
	}
	module, found := m.owner(importPath)
	first, _, _ := strings.Cut(importPath, "/")
	switch {
	case found && m.dirs[module] != "":
		dir := path.Join(m.dirs[module], importPath[len(module):])
		if files := packageFiles(p, dir); len(files) > 0 {
			return lang.InFiles(files...)
		}
		return lang.Target{Status: lang.Missing, Wanted: dir}
	case found || strings.Contains(first, "."):
		return lang.Target{Status: lang.External, Package: importPath}
	case version.Compare(version.Lang(m.version), newestKnown) > 0:
		return lang.Target{Status: lang.Missing, Doubt: "a newer Go may have it"}
	}
	return lang.Target{Status: lang.Missing}
}

// packageFiles returns the files in dir that an importer gets.
func packageFiles(p *lang.Project, dir string) []string {
	return slices.DeleteFunc(slices.Clone(p.In(dir)), func(file string) bool { return path.Ext(file) != ".go" || strings.HasSuffix(file, "_test.go") })
}

// importPathOf returns the import path of the package that holds file, or "" outside a module.
func importPathOf(p *lang.Project, file string) string {
	m := moduleOf(p, file)
	if m == nil {
		return ""
	}
	if dir := m.dirs[m.path]; dir != "." {
		file = file[len(dir)+1:]
	}
	return path.Join(m.path, path.Dir(file))
}

// newestKnown is the newest release whose packages are in standard.
const newestKnown = "go1.26"

// standard is the output of `go list std`, with the packages of other platforms and of experiments.
const standard lang.WordSet = `
archive/tar archive/zip arena bufio bytes cmp compress/bzip2 compress/flate compress/gzip compress/lzw compress/zlib
container/heap container/list container/ring context crypto crypto/aes crypto/boring crypto/cipher crypto/des crypto/dsa
crypto/ecdh crypto/ecdsa crypto/ed25519 crypto/elliptic crypto/fips140 crypto/hkdf crypto/hmac crypto/hpke crypto/md5 crypto/mlkem
crypto/mlkem/mlkemtest crypto/pbkdf2 crypto/rand crypto/rc4 crypto/rsa crypto/sha1 crypto/sha256 crypto/sha3 crypto/sha512
crypto/subtle crypto/tls crypto/tls/fipsonly crypto/x509 crypto/x509/pkix database/sql database/sql/driver debug/buildinfo
debug/dwarf debug/elf debug/gosym debug/macho debug/pe debug/plan9obj embed encoding encoding/ascii85 encoding/asn1
encoding/base32 encoding/base64 encoding/binary encoding/csv encoding/gob encoding/hex encoding/json encoding/json/jsontext
encoding/json/v2 encoding/pem encoding/xml errors expvar flag fmt go/ast go/build go/build/constraint go/constant go/doc
go/doc/comment go/format go/importer go/parser go/printer go/scanner go/token go/types go/version hash hash/adler32 hash/crc32
hash/crc64 hash/fnv hash/maphash html html/template image image/color image/color/palette image/draw image/gif image/jpeg
image/png index/suffixarray io io/fs io/ioutil iter log log/slog log/syslog maps math math/big math/bits math/cmplx math/rand
math/rand/v2 mime mime/multipart mime/quotedprintable net net/http net/http/cgi net/http/cookiejar net/http/fcgi net/http/httptest
net/http/httptrace net/http/httputil net/http/pprof net/mail net/netip net/rpc net/rpc/jsonrpc net/smtp net/textproto net/url os
os/exec os/signal os/user path path/filepath plugin reflect regexp regexp/syntax runtime runtime/asan runtime/cgo runtime/coverage
runtime/debug runtime/metrics runtime/msan runtime/pprof runtime/race runtime/secret runtime/trace simd/archsimd slices sort
strconv strings structs sync sync/atomic syscall syscall/js testing testing/cryptotest testing/fstest testing/iotest testing/quick
testing/slogtest testing/synctest text/scanner text/tabwriter text/template text/template/parse time time/tzdata unicode
unicode/utf16 unicode/utf8 unique unsafe weak`
