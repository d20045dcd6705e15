package index

import (
	"bytes"
	"slices"
	"strings"
	"testing"
)

func wordsOf(text string) (words []string, terms []Term) {
	Words([]byte(text), func(word []byte, term Term) { words, terms = append(words, string(word)), append(terms, term) })
	return words, terms
}

func TestWordsSplitIdentifiers(t *testing.T) {
	for text, want := range map[string]string{
		"parseHTTPHeader2":        "parse HTTP Header",
		"__init__ MAX_SIZE a.b x": "init MAX SIZE",
		"userIDs URLs":            "user IDs URLs",
		"E1101 404 7 1234567":     "1101 404",
		"Größe—naïve":             "Größe naïve",
		"登录超时 fix登录":              "登录 录超 超时 fix 登录",
	} {
		if got, _ := wordsOf(text); strings.Join(got, " ") != want {
			t.Errorf("Words(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestFormsOfAWordShareATerm(t *testing.T) {
	owner := map[Term]string{}
	for _, forms := range []string{
		"parse parser parsing Parsed PARSES", "print printer printing", "class classes", "query queries", "map mapping mapped",
		"serialize serialization serializer", "simplify simplified simplification", "validate validator validation",
		"string strings", "str", "status statuses", "state", "Größe größe",
	} {
		_, terms := wordsOf(forms)
		if len(slices.Compact(terms)) != 1 {
			t.Errorf("%q do not share one term", forms)
		}
		if other, taken := owner[terms[0]]; taken {
			t.Errorf("%q and %q share a term", forms, other)
		}
		owner[terms[0]] = forms
	}
}

func TestDefinitionsByTheLookOfALine(t *testing.T) {
	for line, want := range map[string]string{
		"    async def fetch(self):":                    "fetch",
		"class Session(Base):":                          "Session",
		"TIMEOUT = 3":                                   "TIMEOUT",
		"func (s *Server[T]) Close() error {":           "Close",
		"type Option func(*Server)":                     "Option",
		"export default async function* walk(dir) {":    "walk",
		"export const useAuth = () => {":                "useAuth",
		"  render<T>(props: T): Node {":                 "render",
		"    pub(crate) const fn len(&self) -> usize {": "len",
		"    public static List<String> names(":         "names",
		"static int *read_all(FILE *f) {":               "read_all",
		"  def save":                                    "save",
		"    local = 3":                                 "",
		"  const x = 1":                                 "",
		"    class of things that hold":                 "",
		"  if (ready) {":                                "",
		"  describe('x', function () {":                 "",
		"	t.Run(name, func(t *testing.T) {":             "",
	} {
		var got string
		Regions([]byte(line), func(r Region) {
			for _, def := range r.Defs {
				got = string(def.Name)
			}
		})
		if got != want {
			t.Errorf("%q defines %q, want %q", line, got, want)
		}
	}
}

func TestRegionsStartAtTheCommentAboveADefinition(t *testing.T) {
	text := "package a\n\nimport \"b\"\n\n// One is first.\nfunc One() {\n}\n\nfunc Two() {\n" + strings.Repeat("\tx++\n", 150) + "}"
	var lines []int
	Regions([]byte(text), func(r Region) { lines = append(lines, r.Line) })
	if want := []int{1, 5, 9, 109}; !slices.Equal(lines, want) {
		t.Errorf("regions start at %v, want %v", lines, want)
	}
}

func TestMethodsAreRegionsAndClosuresAreNot(t *testing.T) {
	body := "        a\n        b\n        c\n"
	text := "class A:\n    x\n    y\n    def one(self):\n" + body + "        def inner():\n" + body + "    def two(self):\n" + body
	var lines []int
	Regions([]byte(text), func(r Region) { lines = append(lines, r.Line) })
	if want := []int{1, 4, 12}; !slices.Equal(lines, want) {
		t.Errorf("regions start at %v, want %v", lines, want)
	}
}

// FuzzBuilder holds that regions cover a text exactly, and that each identifier can be found again.
func FuzzBuilder(f *testing.F) {
	for _, seed := range []string{"", "def a():\n\t'b c d'\n", "pub(", "ÀB_é登\xff1a", "func (\n@x\nA{", "ABCé éA"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		content, kind := Decode(data)
		var joined []byte
		Regions(content, func(r Region) {
			if r.Line != 1+bytes.Count(joined, []byte("\n")) {
				t.Fatalf("a region claims line %d after %q", r.Line, joined)
			}
			joined = append(joined, r.Text...)
		})
		if !bytes.Equal(joined, content) {
			t.Fatalf("regions give %q", joined)
		}
		var b builder
		b.add(key{}, data)
		s, err := parseSegment(b.finish())
		if err != nil || s.blob(0).kind != kind {
			t.Fatalf("segment: %v", err)
		}
		Identifiers(content, func(identifier []byte) {
			found := class[identifier[0]] == digit
			s.lookup(Name(string(identifier)), func(_, _, _, _ int) bool { found = true; return false })
			if !found {
				t.Errorf("%q is lost", identifier)
			}
		})
	})
}
