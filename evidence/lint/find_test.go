package lint

import (
	"os"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"golang.org/x/tools/txtar"

	"gateloop/evidence/checks"
)

func treeOf(files ...string) fstest.MapFS {
	tree := fstest.MapFS{}
	for pair := range slices.Chunk(files, 2) {
		tree[pair[0]] = &fstest.MapFile{Data: []byte(pair[1])}
	}
	return tree
}

func describe(jobs []Job) (lines []string) {
	for _, j := range jobs {
		switch {
		case j.rank == byCheck:
		case j.Obstacle != "":
			lines = append(lines, j.Name()+" ! "+j.Obstacle)
		default:
			lines = append(lines, j.Description())
		}
	}
	slices.Sort(lines)
	return lines
}

func findCases(t testing.TB) map[string]*txtar.Archive {
	data, err := os.ReadFile("testdata/find.txt")
	if err != nil {
		t.Fatal(err)
	}
	cases := map[string]*txtar.Archive{}
	for _, c := range strings.Split(string(data), "\n== ")[1:] {
		name, rest, _ := strings.Cut(c, "\n")
		cases[name] = txtar.Parse([]byte(rest))
	}
	return cases
}

func TestFind(t *testing.T) {
	for name, archive := range findCases(t) {
		want := strings.FieldsFunc(string(archive.Comment), func(r rune) bool { return r == '\n' })
		slices.Sort(want)
		for _, saved := range []func(string) string{
			func(s string) string { return s },
			func(s string) string { return "\uFEFF" + strings.ReplaceAll(s, "\n", "\r\n") },
		} {
			var pairs, files []string
			for _, f := range archive.Files {
				pairs, files = append(pairs, f.Name, saved(string(f.Data))), append(files, f.Name)
			}
			tree := treeOf(pairs...)
			if got := describe(Find(Project{Tree: tree, Checks: checks.Detect(tree, "", nil)}, files)); !slices.Equal(got, want) {
				t.Errorf("%s: found\n%s\nwant\n%s", name, strings.Join(got, "\n"), strings.Join(want, "\n"))
			}
		}
	}
}

func TestOptions(t *testing.T) {
	tree := treeOf("Makefile", "lint:\n\truff check .\n\tmypy .\n")
	for want, options := range map[string]Options{
		"":                             {Off: true},
		"mypy --no-pretty .":           {Skip: []string{"ruff"}},
		"./style; bin/black --check .": {Given: []Given{{Argv: []string{"bin/black", "."}}, {Argv: []string{"./style"}}}},
	} {
		if got := strings.Join(describe(Find(Project{Tree: tree, Options: options}, nil)), "; "); got != want {
			t.Errorf("with %+v: found %q, want %q", options, got, want)
		}
	}
}

func TestAHookKeepsOnlyWhatReads(t *testing.T) {
	const guard = "if git diff --cached | grep -q WIP; then exit 1; fi"
	for _, step := range []string{
		"npm install", "git push", "echo done >marker", "x=$(./ship); echo $x", "sed -i s/a/b/ marker", "find . -delete", "ls | xargs rm",
		`find . -exec ./ship {} +`, "f() { ./ship; }; f", `awk 'BEGIN { system("./ship") }'`, "env A=1 ./ship", `eval "$X"`, `"$X" marker`, ". ./ship",
		"cat <(./ship)", "command ./ship", "true && ./ship", "git -c alias.diff=x push",
	} {
		jobs := Find(Project{Tree: treeOf(".githooks/pre-commit", step+"\n"+guard+"\n")}, nil)
		i := slices.IndexFunc(jobs, func(j Job) bool { return j.isRemainder })
		if i < 0 {
			t.Errorf("after %q the hook's own test is lost", step)
		} else if rest := strings.NewReplacer(guard, "", "true", "", "&&", "").Replace(jobs[i].argv[2]); strings.TrimSpace(rest) != "" {
			t.Errorf("of %q this would run: %q", step, rest)
		}
	}
}

func FuzzFind(f *testing.F) {
	for _, archive := range findCases(f) {
		for _, file := range archive.Files {
			f.Add(file.Name, string(file.Data))
		}
	}
	f.Fuzz(func(t *testing.T, name, content string) {
		tree := treeOf(name, content)
		for _, j := range Find(Project{Tree: tree}, []string{"a.py"}) {
			if argv := j.argvFor(tree, []string{"a.py"}); slices.ContainsFunc(argv, func(word string) bool { return strings.Contains(word, unknown) }) {
				t.Errorf("a mark is left in %q", argv)
			}
			j.formats(tree, "", []string{"a.py"})
		}
	})
}
