package python

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"gateloop/checkpoint"
	"gateloop/evidence/lang"
	"gateloop/internal/text"
)

var modules = lang.Modules{
	ListsDependencies: listsDependencies, Dependencies: dependencies, Scope: lang.AllManifests, Provides: provides, Pinned: pinned,
	ImportWord: func(distribution string) string { return strings.ToLower(strings.ReplaceAll(distribution, "-", "_")) },

	Locate: locate, Standard: standard, Separator: ".", Submodules: true, FolderStems: []string{"__init__"},
	ForwardsAll: true, ListsExports: isPackageFile, MayUse: mayUse, Unspelled: unspelled,
	IsPrivate: func(file, _ string) bool { return strings.HasPrefix(moduleName(file), "_") },
}

func listsDependencies(file string) bool {
	switch path.Base(file) {
	case "pyproject.toml", "setup.py", "setup.cfg", "Pipfile", "tox.ini", "noxfile.py", "environment.yml", "environment.yaml":
		return true
	}
	return text.HasAnySuffix(file, ".txt", ".in", ".pip") && strings.Contains(file, "requirements")
}

func isPackageFile(file string) bool { return lang.Stem(file) == "__init__" }

func moduleName(file string) string {
	if isPackageFile(file) {
		return path.Base(path.Dir(file))
	}
	return lang.Stem(file)
}

func mayUse(p *lang.Project, file string) []string {
	found := p.Containing(moduleName(file))
	if isPackageFile(file) { // Its modules call it ".".
		found = append(found, p.In(path.Dir(file))...)
	}
	return found
}

func unspelled(_ *lang.Project, file string) []string {
	if isPackageFile(file) {
		return []string{"."}
	}
	return nil
}

var projectFiles = []string{"pyproject.toml", "setup.py", "setup.cfg", "pytest.ini", "tox.ini", "manage.py"}

// sourceSetting matches the settings that move a project's import root, in TOML, INI and setup.py alike:
// pytest's pythonpath, setuptools' where and package_dir, Poetry's from, Hatch's sources and maturin's python-source.
var sourceSetting = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\b(?:pythonpath|where|package[-_]dir|from|sources|python-source|module-root)\s*=((?:\s*\[[^\]]*\])|.*(?:\n[ \t]+.*)*)`)
})

// projectRoots returns the import roots of a project in dir.
func projectRoots(p *lang.Project, dir string) []string {
	return lang.Cached(p, "python project", dir, func() (roots []string) {
		isPunctuation := func(c rune) bool { return strings.ContainsRune(" \t\n\"',=:[]{}()", c) }
		candidates := []string{".", "src", "lib", "python"}
		for _, name := range projectFiles {
			for _, match := range sourceSetting().FindAllSubmatch(p.Read(path.Join(dir, name)), -1) {
				candidates = append(candidates, strings.FieldsFunc(string(match[1]), isPunctuation)...)
			}
		}
		for _, candidate := range candidates {
			if root := path.Join(dir, candidate); len(p.Under(root)) > 0 && !slices.Contains(roots, root) {
				roots = append(roots, root)
			}
		}
		return roots
	})
}

// rootsAbove returns the folders that may be on the path of a file in dir, nearest first.
func rootsAbove(p *lang.Project, dir string) []string {
	return lang.Cached(p, "python file", dir, func() (roots []string) {
		for dir := range lang.Up(dir) {
			if dir == "." || !p.Has(dir+"/__init__.py") {
				roots = append(roots, projectRoots(p, dir)...)
			}
		}
		return roots
	})
}

// siblingRoots returns the import roots of all the projects in the tree, which may be installed side by side.
func siblingRoots(p *lang.Project) []string {
	return lang.Cached(p, "python all", "", func() (roots []string) {
		for _, file := range slices.Concat(p.Named("pyproject.toml"), p.Named("setup.py")) {
			if dir := path.Dir(file); !p.IsTestSupport(file) && !p.IsVendored(file) && !p.Has(dir+"/__init__.py") {
				roots = append(roots, projectRoots(p, dir)...)
			}
		}
		return roots
	})
}

func locate(p *lang.Project, from string, imp lang.Import) lang.Target {
	name := strings.TrimLeft(imp.Path, ".")
	relative := strings.ReplaceAll(name, ".", "/")
	if dots := len(imp.Path) - len(name); dots > 0 {
		dir := path.Join(path.Dir(from), strings.Repeat("../", dots-1))
		if name == "" {
			return lang.InFiles(p.Existing(path.Join(dir, "__init__.py"), path.Join(dir, "__init__.pyi"))...)
		}
		return moduleAt(p, path.Join(dir, relative))
	}
	top, _, _ := strings.Cut(name, ".")
	shadowed := func() bool {
		return p.Has(top+"/__init__.py") || p.Has(top+".py") || top == "test" && len(p.Under(top)) > 0
	}
	if standard.Has(top) && !shadowed() {
		return lang.Target{Status: lang.Standard}
	}
	t, found := searchRoots(p, rootsAbove(p, path.Dir(from)), top, relative)
	if t.Status != lang.Local && standard.Has(top) {
		return lang.Target{Status: lang.Standard}
	}
	if t.Status != lang.Local {
		// Another project's package counts only as a package: its loose scripts are not installed.
		roots := slices.DeleteFunc(slices.Clone(siblingRoots(p)), func(root string) bool { return len(p.Under(path.Join(root, top))) == 0 })
		if other, ok := searchRoots(p, roots, top, relative); other.Status == lang.Local || !found {
			t, found = other, ok
		}
	}
	if !found {
		return lang.Target{Status: lang.External, Package: top}
	}
	return t
}

// searchRoots looks for a module under each root. A regular package wins over a namespace package.
func searchRoots(p *lang.Project, roots []string, top, relative string) (best lang.Target, found bool) {
	for _, root := range roots {
		start := moduleAt(p, path.Join(root, top))
		if start.Status != lang.Local {
			continue
		}
		t := moduleAt(p, path.Join(root, relative))
		if t.Status == lang.Local && len(t.Files) > 0 {
			return t, true
		}
		if len(start.Files) == 0 || !strings.Contains(start.Files[0], "__init__") { // An installed package may share or shadow it.
			t.Package = top
		}
		if !found || t.Status == lang.Local && best.Status != lang.Local {
			best, found = t, true
		}
	}
	return best, found
}

// moduleAt resolves the module whose path, without an extension, is base.
func moduleAt(p *lang.Project, base string) lang.Target {
	if files := p.Existing(base+"/__init__.py", base+"/__init__.pyi"); len(files) > 0 {
		return lang.InFiles(files...)
	}
	if files := p.Existing(base+".py", base+".pyi"); len(files) > 0 {
		return lang.InFiles(files...)
	}
	isPython := func(f checkpoint.File) bool { return strings.HasPrefix(path.Ext(f.Path), ".py") }
	if slices.ContainsFunc(p.Under(base), isPython) {
		return lang.InFiles()
	}
	for _, f := range p.WithStem(base) {
		if slices.Contains([]string{".pyx", ".so", ".pyd", ".c", ".cc", ".cpp", ".in", ".tp"}, path.Ext(f.Path)) {
			return lang.Target{}
		}
	}
	t := lang.Target{Status: lang.Missing, Wanted: base}
	if name := path.Base(base); strings.Contains(name, "_pb2") || strings.Trim(name, "_") == "version" {
		t.Doubt = "a build step may write it"
	} else if len(p.Under(base)) > 0 {
		t.Doubt = "a folder of that name has no Python in it"
	}
	return t
}

// standard joins sys.stdlib_module_names of Python 3.10 to 3.13, and adds the modules of later releases.
const standard lang.WordSet = `
__future__ __main__ _abc _aix_support _android_support _ast _asyncio _bisect _blake2 _bootsubprocess _bz2 _codecs _codecs_cn
_codecs_hk _codecs_iso2022 _codecs_jp _codecs_kr _codecs_tw _collections _collections_abc _colorize _compat_pickle _compression
_contextvars _crypt _csv _ctypes _curses _curses_panel _datetime _dbm _decimal _elementtree _frozen_importlib
_frozen_importlib_external _functools _gdbm _hashlib _heapq _imp _interpchannels _interpqueues _interpreters _io _ios_support
_json _locale _lsprof _lzma _markupbase _md5 _msi _multibytecodec _multiprocessing _opcode _opcode_metadata _operator _osx_support
_overlapped _pickle _posixshmem _posixsubprocess _py_abc _pydatetime _pydecimal _pyio _pylong _pyrepl _queue _random _scproxy
_sha1 _sha2 _sha256 _sha3 _sha512 _signal _sitebuiltins _socket _sqlite3 _sre _ssl _stat _statistics _string _strptime _struct
_suggestions _symtable _sysconfig _thread _threading_local _tkinter _tokenize _tracemalloc _typeshed _typing _uuid _warnings
_weakref _weakrefset _winapi _wmi _zoneinfo abc aifc annotationlib antigravity argparse array ast asynchat asyncio asyncore atexit
audioop base64 bdb binascii binhex bisect builtins bz2 cProfile calendar cgi cgitb chunk cmath cmd code codecs codeop collections
colorsys compileall compression concurrent configparser contextlib contextvars copy copyreg crypt csv ctypes curses dataclasses
datetime dbm decimal difflib dis distutils doctest dummy_threading email encodings ensurepip enum errno faulthandler fcntl filecmp
fileinput fnmatch fractions ftplib functools gc genericpath getopt getpass gettext glob graphlib grp gzip hashlib heapq hmac html
http idlelib imaplib imghdr imp importlib inspect io ipaddress itertools json keyword lib2to3 linecache locale logging lzma
mailbox mailcap marshal math mimetypes mmap modulefinder msilib msvcrt multiprocessing netrc nis nntplib nt ntpath nturl2path
numbers opcode operator optparse os ossaudiodev pathlib pdb pickle pickletools pipes pkgutil platform plistlib poplib posix
posixpath pprint profile profiling pstats pty pwd py_compile pyclbr pydoc pydoc_data pyexpat queue quopri random re readline
reprlib resource rlcompleter runpy sched secrets select selectors shelve shlex shutil signal site smtpd smtplib sndhdr socket
socketserver spwd sqlite3 sre_compile sre_constants sre_parse ssl stat statistics string stringprep struct subprocess sunau
symtable sys sysconfig syslog tabnanny tarfile telnetlib tempfile termios test textwrap this threading time timeit tkinter token
tokenize tomllib trace traceback tracemalloc tty turtle turtledemo types typing unicodedata unittest urllib uu uuid venv warnings
wave weakref webbrowser winreg winsound wsgiref xdrlib xml xmlrpc zipapp zipfile zipimport zlib zoneinfo`
