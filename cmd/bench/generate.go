package main

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"

	"gateloop/checkpoint"
)

var words = strings.Fields(`account batch cache client config cursor digest event filter graph header index job key ledger limit
	login message metric node order packet parser queue record request route schema session socket stream task timeout token user value`)

func pick[T any](random *rand.Rand, choices []T) T { return choices[random.IntN(len(choices))] }

func capital(word string) string { return strings.ToUpper(word[:1]) + word[1:] }

// write writes a file under dir, and returns its path.
func write(dir, name, content string) string {
	name = filepath.Join(dir, name)
	check(os.MkdirAll(filepath.Dir(name), 0o755))
	check(os.WriteFile(name, []byte(content), 0o644))
	return name
}

// generate makes a packed repository of that many Go files, the same each time:
// about 2 kB each, ten to a package, in two levels of folders.
func (b *bench) generate(files int) string {
	dir, random := filepath.Join(b.dir, fmt.Sprint("repo-", files)), rand.New(rand.NewPCG(1, 2))
	word := func() string { return pick(random, words) }
	const function = "\n// %[1]s%[2]d_%[3]d scales the %[4]s of a %[5]s.\nfunc %[1]s%[2]d_%[3]d(%[4]sCount int) int {\n\treturn %[4]sCount * %[6]d\n}\n"
	for n := range files {
		source := fmt.Sprintf("package pkg%d\n", n/10)
		for f := range 12 {
			source += fmt.Sprintf(function, capital(word())+capital(word()), n, f, word(), word(), random.IntN(1000))
		}
		write(dir, generatedPath(n), source)
	}
	write(dir, "go.mod", "module example.com/generated\n\ngo 1.22\n")
	check(checkpoint.Create(b.ctx, dir, "Generate the files"))
	b.succeed(dir, "git", "gc", "-q")
	return dir
}

// generatedPath returns the path of the nth generated file.
func generatedPath(n int) string {
	return fmt.Sprintf("area%d/pkg%d/%s%d.go", n/300, n/10, words[n%len(words)], n)
}
