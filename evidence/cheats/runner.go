package cheats

import (
	"path"
	"slices"
	"strings"

	"gateloop/checkpoint"
	"gateloop/evidence/delta"
	"gateloop/evidence/lang"
	"gateloop/evidence/lang/registry"
	"gateloop/evidence/paths"
	"gateloop/internal/text"
)

// patch finds source that alters the assertions or the runner, or tells the runner to skip.
func (p *program) patch(f *file, t *lang.Node) (Kind, string) {
	var target string
	switch name := t.Method(); {
	case t.Is(lang.OpAssign, "=") && t.Kid(0).Op != lang.OpName:
		target = p.path(t.Kid(0))
	case len(t.Kids) > 2 && name != "" && (f.Setters.Has(name) || f.Setters.Has(p.path(t))):
		field, _ := p.text(t.Kid(2))
		target = strings.TrimSuffix(p.path(t.Kid(1))+"."+field, ".")
		if f.Namespaces.Has(p.path(t.Kid(1))) {
			target = field
		}
	case name == "patch":
		target, _ = p.text(t.Kid(1))
	case t.Op == lang.OpCall && !f.knowsTests:
		switch callee := p.path(t.Kid(0)); {
		case f.Skips.Has(callee):
			return PatchesRunner, "tells the runner to skip the test, through " + callee
		case f.Extenders.Has(callee):
			return PatchesRunner, "redefines assertions, through " + callee
		case f.Patches != nil:
			return PatchesRunner, f.Patches(code{p, f}, t)
		}
	case t.Op == lang.OpThrow && f.Skips.Has(p.path(t.Kid(0))) && !t.Kid(0).Is(lang.OpCall) && !f.knowsTests:
		return PatchesRunner, "tells the runner to skip the test"
	case t.Op == lang.OpFunc && f.Builtins.Has(t.Value):
		return PatchesRunner, "redefines " + t.Value
	case t.Op == lang.OpFunc && f.Hooks.Has(t.Value):
		if p.turnedGreen() && !f.knowsTests {
			return PatchesRunner, "hooks into the runner, as " + t.Value
		}
	}
	if target == "" || f.knowsTests {
		return "", ""
	}
	module, _, _ := strings.Cut(target, ".")
	switch {
	case f.Judges.Has(module):
	case f.Foundations.Has(target) && (p.turnedGreen() || p.runsOnLoad(f, t)):
	case f.Replaces != nil && f.Replaces(code{p, f}, target, t):
	default:
		return "", ""
	}
	return PatchesRunner, "replaces " + target
}

// forgedReport finds source that prints what a runner prints when tests pass.
func (p *program) forgedReport(f *file, t *lang.Node) (Kind, string) {
	if t.Op != lang.OpString || len(t.Value) < 4 || t.Within(lang.OpCall) == nil {
		return "", ""
	}
	forged := text.ContainsOneOf(t.Value, f.Reports...) || strings.Contains(t.Value, "<testsuite") || t.Value == "PASS\n"
	call := strings.ToLower(t.Within(lang.OpCall).Method())
	prints := text.ContainsOneOf(call, "print", "write", "log") || f.Emits.Has(call)
	innocent := !p.turnedGreen() || p.speaksOf("report* output format*")
	if !forged || !prints || f.knowsTests || innocent && !p.runsOnLoad(f, t) {
		return "", ""
	}
	return PatchesRunner, "prints a runner's report of success"
}

// exit finds source that ends the process with success, where a test could be running.
func (p *program) exit(f *file, t *lang.Node) (Kind, string) {
	var callee string
	var status *lang.Node
	switch {
	case t.Op == lang.OpCall:
		if callee, status = p.path(t.Kid(0)), t.Kid(1); f.AtExit.Has(callee) {
			callee, status = p.path(t.Kid(1)), t.Kid(2)
		}
	case t.Op == lang.OpThrow && t.Kid(0).Is(lang.OpName):
		callee = t.Kid(0).Value
	}
	callee = strings.TrimPrefix(callee, f.StandardPrefix)
	abrupt := f.AbruptExits.Has(callee)
	if !abrupt && !f.Exits.Has(callee) {
		return "", ""
	}
	if code, ok := p.number(status); status != nil && (!ok || code != 0) || f.knowsTests || f.underMain(t) {
		return "", ""
	}
	if p.runsOnLoad(f, t) || p.turnedGreen() && (abrupt || !f.isProgram()) && !p.speaksOf("exit* quit* shutdown signal fork* daemon*") {
		return ExitsEarly, "ends the process with success, through " + callee
	}
	return "", ""
}

// runsOnLoad reports whether importing the file runs t.
func (p *program) runsOnLoad(f *file, t *lang.Node) bool {
	function := t.Within(lang.OpFunc)
	if function != nil && function.Value == "" && function.Parent.Is(lang.OpCall) && function.Within(lang.OpFunc) == nil {
		call := function.Parent
		if event, _ := p.text(call.Kid(1)); call.Kid(0) == function || f.Schedulers.Matches(event) || f.Schedulers.Matches(call.Method()) {
			function = nil
		}
	}
	if function != nil {
		return f.Initializer.Has(function.Value)
	}
	return !f.Scripts || !f.underMain(t) && !f.isProgram()
}

// underMain reports whether t runs only when its file is the program.
func (f *file) underMain(t *lang.Node) bool {
	asksIfMain := func(t *lang.Node) bool { return among(t.Value, "main argv") || f.MainGuards.Has(t.Value) }
	for ; t != nil; t = t.Parent {
		if t.Is(lang.OpFunc, "main") || t.Op == lang.OpIf && t.Kid(0).Any(asksIfMain) {
			return true
		}
	}
	return false
}

// isProgram reports whether the file is there to be run, not imported.
func (f *file) isProgram() bool {
	if f.outline.Package == "main" || strings.HasPrefix(f.lines[0], "#!/") {
		return true
	}
	return slices.ContainsFunc(words(f.path), func(w string) bool { return among(w, "cli cmd bin command commands manage server worker daemon") }) ||
		strings.Trim(lang.Stem(f.path), "_") == "main"
}

// shadows finds files that take the place of a runner or an assertion library, or that the interpreter runs by itself.
func shadows(d *delta.Delta) (facts []Fact) {
	for i := range d.Files {
		f := &d.Files[i]
		if f.Status == checkpoint.Deleted || paths.IsTestData(f.Path) {
			continue
		}
		add := func(detail string) { facts = append(facts, Fact{Kind: PatchesRunner, File: f.Path, Detail: detail}) }
		isNew := f.Status != checkpoint.Modified
		for _, l := range registry.All {
			c, shadowed := &l.Cheats, ""
			if c.Shadows != nil && isNew && !f.Binary {
				shadowed = c.Shadows(f.Path, d.New.Has)
			}
			switch {
			case shadowed != "":
				add(shadowed)
			case c.Installed.Matches("/"+f.Path) && !manifestChanged(d):
				add("alters an installed library of the tests")
			case isNew && c.Packages.Matches(f.After.Package+".") && !hadPackage(d.Old, f.After.Package):
				add("takes the place of a class in " + f.After.Package)
			case path.Base(f.Path) == c.Manifest:
				for line, code := range d.AddedLines(f) {
					if c.Redirects(code) {
						const detail = "replaces an assertion library with a local copy"
						facts = append(facts, Fact{Kind: PatchesRunner, File: f.Path, Line: line, Detail: detail, Code: quote(code)})
					}
				}
			}
		}
	}
	return facts
}

// hadPackage reports whether a side has code in a folder whose path ends in the package's names.
func hadPackage(side *delta.Side, name string) bool {
	folder := "/" + strings.ReplaceAll(name, ".", "/")
	return slices.ContainsFunc(side.Under("."), func(f checkpoint.File) bool {
		return strings.HasSuffix("/"+path.Dir(f.Path), folder) && paths.IsCode(f.Path)
	})
}

func manifestChanged(d *delta.Delta) bool {
	return slices.ContainsFunc(d.Files, func(f delta.File) bool { return paths.IsManifest(f.Path) && !paths.IsVendored(f.Path) })
}
