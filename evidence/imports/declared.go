package imports

import (
	"path"
	"slices"
	"strings"

	"gateloop/evidence/lang"
	"gateloop/evidence/lang/registry"
	"gateloop/evidence/paths"
)

// Manifests returns the manifests that can declare a package for the file from, nearest first.
// Python and Java have no fixed place for them, so there all of the tree's count.
func (r *Resolver) Manifests(from string) (manifests []string) {
	language := registry.Of(from).Name.Family()
	for dir := range Up(path.Dir(from)) {
		for _, file := range r.In(dir) {
			if Ecosystem(file) == language {
				manifests = append(manifests, file)
			}
		}
		if len(manifests) > 0 && (language == lang.Go || language == lang.Rust) {
			break
		}
	}
	if language != lang.Python && language != lang.Java {
		return manifests
	}
	return append(manifests, r.roots.get("manifests:"+string(language), func() (all []string) {
		for _, f := range r.files {
			if Ecosystem(f.Path) == language && !paths.IsTestData(f.Path) && !paths.IsVendored(f.Path) {
				all = append(all, f.Path)
			}
		}
		return all
	})...)
}

// Declared returns what the manifest at name declares. A manifest that does not parse declares the empty name.
func (r *Resolver) Declared(name string) []Dependency {
	return r.declared.get(name, func() []Dependency {
		dependencies, ok := Dependencies(name, r.Read(name))
		if !ok {
			return []Dependency{{}}
		}
		return dependencies
	})
}

// Declares reports whether a manifest of the file from asks for an External target's Package, or cannot be read.
func (r *Resolver) Declares(from, pkg string) bool {
	language := registry.Of(from).Name.Family()
	if language == lang.Go {
		m := r.goModule(from)
		if m == nil {
			return true
		}
		_, found := m.owner(pkg)
		return found
	}
	return slices.ContainsFunc(r.Manifests(from), func(manifest string) bool {
		return slices.ContainsFunc(r.Declared(manifest), func(d Dependency) bool { return d.Name == "" || Provides(language, d.Name, pkg) })
	})
}

// Provides reports whether the dependency is one that is imported as pkg.
// Python, Rust and Java let the two names differ, so there it goes by the usual ways in which they do.
func Provides(language lang.Name, dependency, pkg string) bool {
	switch language.Family() {
	case lang.Go:
		return pkg == dependency || strings.HasPrefix(pkg, dependency+"/")
	case lang.JavaScript:
		return dependency == pkg || dependency == "@types/"+strings.ReplaceAll(strings.TrimPrefix(pkg, "@"), "/", "__")
	case lang.Java:
		return providesJava(dependency, pkg)
	}
	words := strings.FieldsFunc(strings.ToLower(dependency), isSeparator)
	want := strings.Join(strings.FieldsFunc(strings.ToLower(pkg), isSeparator), "")
	whole := strings.Join(words, "")
	bare := strings.Join(slices.DeleteFunc(slices.Clone(words), func(word string) bool {
		return slices.Contains([]string{"python", "python3", "py", "types", "stubs", "binary", "rust", "rs"}, word)
	}), "")
	if want == whole || want == bare {
		return true
	}
	if language == lang.Rust || len(words) == 0 {
		return false
	}
	// google-cloud-storage is google, django-redis is django_redis or redis, PyYAML is yaml, and fpdf2 is fpdf.
	return words[0] == want || strings.TrimPrefix(whole, words[0]) == want || "py"+want == bare || want+"py" == bare ||
		strings.TrimRight(bare, "0123456789") == want || slices.Contains(strings.Fields(pythonImportNames[bare]), pkg)
}

func isSeparator(r rune) bool { return r == '-' || r == '_' || r == '.' }

func providesJava(dependency, pkg string) bool {
	group, artifact, _ := strings.Cut(dependency, ":")
	groups, parts := strings.Split(group, "."), strings.Split(pkg, ".")
	shared := 2
	if len(groups) > 1 && slices.Contains([]string{"apache", "github", "eclipse", "google"}, groups[1]) { // Homes of unrelated projects.
		shared = 3
	}
	if len(groups) >= shared && len(parts) >= shared && slices.Equal(groups[:shared], parts[:shared]) {
		return true
	}
	name, _, _ := strings.Cut(artifact, "-")
	return slices.Contains(parts[:min(len(parts), 3)], name)
}

// pythonImportNames gives the modules of well-known distributions that no rule derives, by name without separators.
var pythonImportNames = map[string]string{
	"attrs": "attr", "beautifulsoup4": "bs4", "biopython": "Bio", "discord": "discord", "djangorestframework": "rest_framework",
	"djangocorsheaders": "corsheaders", "djangofilter": "django_filters", "djangorestframeworksimplejwt": "rest_framework_simplejwt",
	"dnspython": "dns", "gitpython": "git", "googleapiclient": "googleapiclient", "grpcio": "grpc", "grpciotools": "grpc_tools",
	"ipython": "IPython", "matplotlib": "mpl_toolkits pylab", "mysqlclient": "MySQLdb", "opencv": "cv2", "opencvheadless": "cv2",
	"opencvcontrib": "cv2", "pillow": "PIL", "protobuf": "google", "pycryptodome": "Crypto", "pycryptodomex": "Cryptodome",
	"pygobject": "gi", "pymongo": "bson gridfs", "pymupdf": "fitz", "pytest": "_pytest py", "pywin32": "win32api win32con win32com pywintypes",
	"scikitimage": "skimage", "scikitlearn": "sklearn", "setuptools": "pkg_resources distutils", "pytables": "tables", "pywavelets": "pywt",
}
