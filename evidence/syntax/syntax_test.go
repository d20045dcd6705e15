package syntax

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"gateloop/checkpoint"
	"gateloop/checkpoint/gittest"
	"gateloop/evidence/lang"
	"gateloop/evidence/lang/registry"
)

// summary writes what a File holds, one fact a line, so that a test can name the facts it is about.
func summary(f *lang.File) string {
	var b strings.Builder
	flag := func(set bool, word string) string {
		if set {
			return " " + word
		}
		return ""
	}
	for _, d := range f.Defs {
		fmt.Fprintf(&b, "%s %s %d-%d%s%s: %s\n", d.Kind, d.FullName(), d.Start, d.End, flag(d.Exported, "exported"), flag(d.Test, "test"), d.Signature)
	}
	for _, imp := range f.Imports {
		fmt.Fprintf(&b, "import %s %v%s%s\n", imp.Path, imp.Names, flag(imp.Optional, "optional"), flag(imp.Mod, "mod"))
	}
	for _, use := range f.Uses {
		fmt.Fprintf(&b, "use %s %v\n", use.Path, use.Names)
	}
	for _, key := range f.Keys {
		fmt.Fprintf(&b, "%s %s%s\n", key.Kind, key.Name, flag(key.Fallback, "fallback"))
	}
	var free []string
	for _, use := range f.Free {
		free = append(free, use.Name)
	}
	fmt.Fprintf(&b, "names %v%s%s\nfree %v\n", f.Names, flag(f.Open, "open"), flag(f.Broken, "broken"), free)
	return b.String()
}

var samples = map[string]struct{ source, want string }{
	"a.go": {`package a
import ("os"; y "x/yaml/v3"; "testing")
type Set[T any] struct{ Items []T; n int }
func (s *Set[E]) Add(item E) { y.Load(helper(os.Getenv("MODE"))) }
func TestAdd(t *testing.T) { os := 1; _ = Set{n: os} }
`, `type Set 3-3 exported: type Set[T any] struct
field Set.Items 3-3 exported: Items []T
field Set.n 3-3: n int
method Set.Add 4-4 exported: func (s *Set[E]) Add(item E)
function TestAdd 5-5 exported test: func TestAdd(t *testing.T)
import os []
import x/yaml/v3 []
import testing []
use x/yaml/v3 [Load]
use testing [T]
env MODE
names [Set TestAdd]
free [any helper int]
`},
	"a.py": {`import os, a.b
from . import c as d
try:
    import fast
except (ImportError, OSError):
    fast = None
@mark
class TestBox(Base):
    size: int = 1
    def _open(self, lid=LID):
        from ..e import f
        return [d.g(x) for x in a.b.h], os.getenv("MODE", "on"), settings.DEPTH
`, `variable fast 6-6 exported: fast
class TestBox 7-12 exported test: class TestBox(Base)
field TestBox.size 9-9 exported: size: int
method TestBox._open 10-12: def _open(self, lid=LID)
import os []
import a.b []
import . [c]
import fast [] optional
import ..e [f]
use .c [g]
use a.b [h]
use os [getenv]
env MODE fallback
config DEPTH
names [TestBox a d fast os]
free [Base ImportError LID OSError int mark settings]
`},
	"a.ts": {`import a, { b as c, type D } from "./a"
import * as ns from "ns"
export * from "./all"
export { e as f } from "./e"
export const run = async (n: number): Promise<D> => ns.go(n, process.env.MODE ?? "on")
export default class Box { private lid() {} open() {} }
const inner = 1
export { inner as outer }
describe("box", () => { it("opens", async () => { const { g } = await import("./g") }) })
`, `function run 5-5 exported: run = async (n: number): Promise<D> =>
class Box 6-6 exported: class Box
method Box.lid 6-6: private lid()
method Box.open 6-6 exported: open()
variable inner 7-7 exported: inner
test box 9-9 test: describe("box", () =>
test box.opens 9-9 test: it("opens", async () =>
import ./a [default b D]
import ns []
import ./all [*]
import ./e [e]
import ./g [g]
use ns [go]
env MODE fallback
names [default f outer run]
free [Promise describe it process]
`},
	"a.cjs": {`const { a, b: c } = require("./a"), util = require("./util")
try { require("fast") } catch {}
function run() { return <p>{util.join(a, c)}</p> }
module.exports = { run, stop() {} }
`, `function run 3-3 exported: function run()
import ./a [a b]
import ./util []
import fast [] optional
use ./util [join]
names [default run stop]
free [module p require]
`},
	"a.rs": {`use crate::{util, shape::{self, Circle as C}};
#[path = "os/unix.rs"] mod os;
pub struct Box { pub size: u32 }
impl Box { pub fn open(&self) -> C { util::log(serde_json::json()); todo() } }
mod tests {
    use super::Box;
    #[tokio::test]
    async fn opens() { super::super::setup(); }
}
`, `module os 2-2: mod os
type Box 3-3 exported: pub struct Box
field Box.size 3-3 exported: pub size: u32
method Box.open 4-4 exported: pub fn open(&self) -> C
module tests 5-9: mod tests
function tests.opens 7-8 test: async fn opens()
import os/unix.rs [] mod
import crate [util]
import crate [shape]
import crate::shape [Circle]
import self [Box]
use crate::util [log]
use serde_json [json]
use super [setup]
names [Box C os shape tests util]
free [todo]
`},
	"A.java": {`package a.b;
import c.D;
import static c.E.f;
import g.*;
public class A extends Base {
  @Test
  public void opens() { D.run(f(), System.getenv("MODE")); }
  private int size = 1;
}
`, `class A 5-9 exported: public class A extends Base
method A.opens 6-7 exported test: public void opens()
field A.size 8-8: private int size
import c.D []
import c.E [f]
import g [*]
use c.D [run]
env MODE
names [A opens size] open
free [Base System Test]
`},
}

func TestParse(t *testing.T) {
	for name, sample := range samples {
		saved := "\ufeff" + strings.ReplaceAll(sample.source, "\n", "\r\n")
		for _, source := range []string{sample.source, saved} {
			if got := summary(registry.Of(name).Parse(name, []byte(source))); got != sample.want {
				t.Errorf("%s gave\n%s", name, got)
				break
			}
		}
	}
}

func TestLimits(t *testing.T) {
	deep := strings.Repeat("(", 5000) + "1" + strings.Repeat(")", 5000)
	for name, source := range map[string]string{
		"deep.py": "x = " + deep, "deep.js": "let x = " + deep, "deep.rs": "const X: u8 = " + deep + ";",
		"huge.go": "package a\n" + strings.Repeat("\n", lang.MaxSize), "cut.java": "class A { void f( ",
	} {
		if !registry.Of(name).Parse(name, []byte(source)).Broken {
			t.Errorf("%s is not Broken", name)
		}
	}
}

// Half-written files are the usual input after a failed edit, and error recovery leaves nodes without their fields.
func TestDamagedSource(t *testing.T) {
	for name, sample := range samples {
		random := rand.New(rand.NewPCG(1, 2))
		for range 100 {
			source := sample.source
			for range 3 {
				at := random.IntN(len(source))
				source = source[:at] + source[min(at+random.IntN(12), len(source)):]
			}
			checkLines(t, name, source)
		}
	}
}

func checkLines(t *testing.T, name, source string) {
	for _, d := range registry.Of(name).Parse(name, []byte(source)).Defs {
		if d.Start < 1 || d.End < d.Start {
			t.Errorf("%s has lines %d to %d in\n%s", d.Name, d.Start, d.End, source)
		}
	}
}

func TestCacheHeals(t *testing.T) {
	ctx := context.Background()
	sources := map[string]string{"same.d.ts": "declare const a: 1\nexport {}\n", "same.ts": "declare const a: 1\nexport {}\n", "notes.txt": "import a"}
	for name, sample := range samples {
		sources[name] = sample.source
	}
	repo, err := checkpoint.Open(ctx, gittest.New(t, sources))
	if err != nil {
		t.Fatal(err)
	}
	defer repo.Close()
	tree, _ := repo.TreeOf(ctx, repo.Head)
	files, _ := repo.Files(ctx, tree)
	for _, damage := range []func([]byte) []byte{
		nil, func(data []byte) []byte { return data }, func(data []byte) []byte { return data[:len(data)/2] }, func(data []byte) []byte { data[len(data)/2]++; return data },
	} {
		entries, _ := filepath.Glob(filepath.Join(repo.CacheDir, cacheFolder, "*", "*"))
		if damage != nil && len(entries) != len(files)-1 {
			t.Fatalf("the cache has %d entries for %d source files", len(entries), len(files)-1)
		}
		for _, entry := range entries {
			data, _ := os.ReadFile(entry)
			if err := os.WriteFile(entry, damage(data), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		parsed, err := NewCache(repo).Parse(ctx, files)
		if err != nil {
			t.Fatal(err)
		}
		for i, file := range files {
			if !reflect.DeepEqual(parsed[i], registry.Of(file.Path).Parse(file.Path, []byte(sources[file.Path]))) {
				t.Errorf("%s from the cache is\n%s", file.Path, summary(parsed[i]))
			}
		}
	}
}

func FuzzParse(f *testing.F) {
	for name, sample := range samples {
		f.Add(name, sample.source)
	}
	f.Fuzz(func(t *testing.T, name, source string) {
		checkLines(t, name, source)
		newDecoder().decode([]byte(source))
	})
}
