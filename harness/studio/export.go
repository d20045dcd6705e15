package studio

import (
	"crypto/sha256"
	"encoding/base64"
	"html/template"
	"path/filepath"
	"strings"

	"gateloop/harness/runs"
	"gateloop/trace"
)

// Page returns a run's review as one page that needs no other file and runs no script.
// Unlike the patch, its diff has secrets masked.
func Page(run runs.Shown) ([]byte, error) {
	root, _, _ := strings.Cut(run.Record.Dir, string(filepath.Separator)+trace.ContextDir+string(filepath.Separator)+"history")
	p, err := openProject(filepath.Clean(strings.TrimSuffix(root, trace.ContextDir)))
	if err != nil {
		return nil, err
	}
	defer p.files.Close()
	style, err := embedded.ReadFile("assets/studio.css")
	if err != nil {
		return nil, err
	}
	v := newRunView(p, run.Record, run.Summary)
	v.Static, v.Whole = true, true
	digest := sha256.Sum256(style)
	html, err := render("export", struct {
		Run    *runView
		Style  template.CSS
		Policy string
	}{v, template.CSS(style), "default-src 'none'; base-uri 'none'; style-src 'sha256-" + base64.StdEncoding.EncodeToString(digest[:]) + "'"})
	return []byte(html), err
}
