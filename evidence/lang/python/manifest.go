package python

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/pelletier/go-toml/v2"

	"gateloop/evidence/lang"
)

var (
	requirement = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^([A-Za-z0-9][\w.-]*)\s*(?:\[[^\]]*\])?\s*((?:[<>=!~]=?|@|\()[^;#\\]*)?(?:[;#\\].*)?$`)
	})
	quoted = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`"([^"\n]*)"|'([^'\n]*)'`) })
)

func dependencies(p *lang.Project, manifest string) (map[string]string, bool) {
	versions := map[string]string{}
	return versions, addPython(versions, path.Base(manifest), p.Read(manifest))
}

func addRequirement(versions map[string]string, line string) {
	line = strings.TrimSpace(line)
	if _, egg, ok := strings.Cut(line, "#egg="); ok {
		line, _, _ = strings.Cut(egg, "&")
	}
	if m := requirement().FindStringSubmatch(line); m != nil {
		versions[m[1]] = cmp.Or(strings.TrimSpace(m[2]), versions[m[1]])
	}
}

func addPython(versions map[string]string, base string, data []byte) bool {
	switch path.Ext(base) {
	case ".toml", "":
		var document map[string]any
		err := toml.Unmarshal(data, &document)
		addPythonTOML(versions, "", document, false)
		return err == nil
	case ".py": // A program: any string that is no keyword argument's whole value may be a requirement.
		source := string(data)
		for _, at := range quoted().FindAllStringIndex(source, -1) {
			if !strings.HasSuffix(source[:at[0]], "=") && !strings.HasPrefix(source[at[1]:], ":") {
				addRequirement(versions, source[at[0]+1:at[1]-1])
			}
		}
	case ".cfg", ".ini":
		section, inside := "", false
		for line := range strings.Lines(string(data)) {
			if line[0] == '[' {
				section, inside = line, false
			} else if key, value, ok := strings.Cut(line, "="); ok && line[0] != ' ' && line[0] != '\t' {
				inside, line = strings.Contains(section+key, "require") || strings.TrimSpace(key) == "deps", value
			}
			if _, conditional, ok := strings.Cut(line, ": "); ok { // tox's "py311: name"
				line = conditional
			}
			if inside {
				addRequirement(versions, line)
			}
		}
	default:
		for line := range strings.Lines(string(data)) {
			line, _, _ = strings.Cut(strings.TrimPrefix(strings.TrimSpace(line), "- "), " --")
			addRequirement(versions, line)
		}
	}
	return true
}

// addPythonTOML finds requirements by the keys that the standards, Poetry, PDM, Hatch, uv and Pipenv keep them under.
func addPythonTOML(versions map[string]string, key string, value any, inside bool) {
	lists := strings.HasSuffix(key, "dependencies") || slices.Contains([]string{"dependency-groups", "requires", "deps"}, key)
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			if line, ok := item.(string); ok && (inside || lists) {
				addRequirement(versions, line)
			}
		}
	case map[string]any:
		for name, inner := range value {
			if _, isGroup := inner.([]any); (lists || key == "packages" || key == "dev-packages") && !isGroup && name != "python" && name != "find" {
				table, _ := inner.(map[string]any)
				version, _ := inner.(string)
				inTable, _ := table["version"].(string)
				versions[name] = cmp.Or(version, inTable, versions[name])
			} else {
				addPythonTOML(versions, name, inner, lists)
			}
		}
	}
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
	for line := range strings.SplitSeq(string(p.Read(lockfile)), "\n") {
		line = strings.TrimSpace(line)
		if name, ok := strings.CutPrefix(line, "name = "); ok {
			names = append(names, strings.Trim(name, `"`))
		} else if name, ok := strings.CutSuffix(line, ": {"); ok {
			names = append(names, strings.Trim(name, `"`))
		}
	}
	return names
}
