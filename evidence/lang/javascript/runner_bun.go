package javascript

import (
	"bufio"
	"encoding/xml"
	"io"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"gateloop/evidence/checks/report"
	"gateloop/evidence/lang/runner"
)

// isBunTest reports whether argv starts Bun's own runner, and not the script "test".
func isBunTest(argv []string) bool {
	return len(argv) > 0 && path.Base(argv[0]) == "bun" && runner.NewLine(argv).Word == "test"
}

var mayStartBunTest = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\bbun( +-\S+)* +test\b`) })

// hookBun has each `bun test` of the job leave a report.
func hookBun(j *runner.Job) {
	j.Shadow(hooks, "bun")
	installModule(j, "bun-receipt.cjs")
	var only strings.Builder
	for _, file := range slices.Compact(slices.Sorted(slices.Values(j.Files))) {
		only.WriteString(path.Join(j.Root, file) + "\n")
	}
	j.Hooks.Write("bun-only", []byte(only.String()))
}

// A bunNode is an element of Bun's JUnit XML: a file, a describe block or a test.
type bunNode struct {
	XMLName xml.Name
	Name    string `xml:"name,attr"`
	File    string `xml:"file,attr"`
	Line    int    `xml:"line,attr"`
	Failure *struct {
		Type    string `xml:"type,attr"`
		Message string `xml:"message,attr"`
		Text    string `xml:",chardata"`
	} `xml:"failure"`
	Skipped  *struct{} `xml:"skipped"`
	Children []bunNode `xml:",any"`
}

// readBun reads what our stand-in for Bun leaves: a line with the folder, one that says whether the tests came to their end, and the XML.
func readBun(r io.Reader) report.Report {
	content := bufio.NewReader(r)
	folder, _ := content.ReadString('\n')
	ending, _ := content.ReadString('\n')
	var root bunNode
	err := xml.NewDecoder(content).Decode(&root)
	b := report.Builder{Found: true, Cut: err != nil}
	for _, file := range root.Children {
		name := file.Name
		if !path.IsAbs(name) {
			name = path.Join(strings.TrimSuffix(folder, "\n"), name)
		}
		file.addTests(&b, name, "")
	}
	read := b.Finish(report.ByFile)
	read.Sealed = ending == "ended\n"
	return read
}

// addTests adds the tests below n, whose names start with titles.
func (n bunNode) addTests(b *report.Builder, file, titles string) {
	for _, child := range n.Children {
		switch child.XMLName.Local {
		case "testsuite":
			child.addTests(b, file, report.Shorten(titles+child.Name+" > "))
		case "testcase":
			b.Add(child.asTest(file, titles, len(n.Children) == 1))
		}
	}
}

func (n bunNode) asTest(file, titles string, isAlone bool) report.Test {
	switch {
	case n.Skipped != nil:
		return report.FileTest(file, titles+n.Name, n.Line, report.Skipped, "")
	case n.Failure == nil:
		return report.FileTest(file, titles+n.Name, n.Line, report.Passed, "")
	}
	message := n.Failure.Text
	if message == "" {
		message = strings.TrimSuffix(n.Failure.Type+": "+n.Failure.Message, ": ")
	}
	if n.Name == "(unhandled error)" && isAlone && titles == "" { // the file did not load
		return report.FileTest(file, "", 0, report.Broken, message)
	}
	return report.FileTest(file, titles+n.Name, n.Line, report.Failed, message)
}
