package python

import (
	"cmp"
	"slices"
	"strings"

	"gateloop/evidence/lang"
	"gateloop/evidence/lang/python/pyreq"
)

func dependencies(p *lang.Project, manifest string) (map[string]string, bool) {
	requirements, err := pyreq.Named(manifest, string(p.Read(manifest)))
	versions := map[string]string{}
	for _, r := range requirements {
		if name := r.Written.Name; name != "" {
			versions[name] = cmp.Or(r.Written.Version, versions[name])
		}
	}
	return versions, err == nil
}

// provides goes by the usual ways in which the name of a distribution differs from that of its module.
func provides(distribution, pkg string) bool {
	words, want := lang.NameWords(distribution), strings.Join(lang.NameWords(pkg), "")
	if len(words) == 0 {
		return false
	}
	whole, bare := strings.Join(words, ""), lang.JoinWithout(words, "python", "python3", "py", "types", "stubs", "binary", "rust", "rs")
	// google-cloud-storage is google, django-redis is django_redis or redis, fpdf2 is fpdf, and PyYAML is yaml.
	return slices.Contains([]string{whole, bare, words[0], strings.TrimPrefix(whole, words[0]), strings.TrimRight(bare, "0123456789")}, want) ||
		bare == "py"+want || bare == want+"py" || slices.Contains(strings.Fields(importNames[bare]), pkg)
}

// importNames gives the modules of well-known distributions that no rule derives, by name without separators.
var importNames = map[string]string{
	"attrs": "attr", "beautifulsoup4": "bs4", "biopython": "Bio", "discord": "discord", "djangorestframework": "rest_framework",
	"djangocorsheaders": "corsheaders", "djangofilter": "django_filters", "djangorestframeworksimplejwt": "rest_framework_simplejwt",
	"dnspython": "dns", "gitpython": "git", "googleapiclient": "googleapiclient", "grpcio": "grpc", "grpciotools": "grpc_tools",
	"ipython": "IPython", "matplotlib": "mpl_toolkits pylab", "mysqlclient": "MySQLdb", "opencv": "cv2", "opencvheadless": "cv2",
	"opencvcontrib": "cv2", "pillow": "PIL", "protobuf": "google", "pycryptodome": "Crypto", "pycryptodomex": "Cryptodome",
	"pygobject": "gi", "pymongo": "bson gridfs", "pymupdf": "fitz", "pytest": "_pytest py", "pywin32": "win32api win32con win32com pywintypes",
	"scikitimage": "skimage", "scikitlearn": "sklearn", "setuptools": "pkg_resources distutils", "pytables": "tables", "pywavelets": "pywt",
}

func pinned(p *lang.Project, lockfile string) (names []string) {
	for _, pin := range pyreq.Pins(p.FS, lockfile) {
		names = append(names, pin.Name)
	}
	return names
}
