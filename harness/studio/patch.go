package studio

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"gateloop/gates"
	"gateloop/harness/record"
	"gateloop/harness/studio/diff"
	"gateloop/internal/secret"
)

// readPatch returns the diff of an iteration, or with 0 the result, with its secrets masked, and the findings on it.
func (v *runView) readPatch(iteration int) ([]diff.File, []gates.Finding, error) {
	path, verdict := record.PatchFile(v.record), record.FindingsFile{Findings: v.Findings}
	if iteration > 0 {
		path, verdict = v.record.Iteration(iteration, "diff.patch"), record.FindingsFile{}
		if err := v.project.readJSON(v.record.Iteration(iteration, "guard.findings.json"), &verdict); err != nil {
			return nil, nil, err
		}
	} else if v.Stale() {
		verdict.Findings = nil // their lines are those of another patch
	}
	data, err := v.project.read(path)
	if err != nil {
		return nil, nil, err
	}
	masked, err := v.project.read(record.MaskedPatchFile(v.record, data))
	hasCopy := err == nil
	if hasCopy {
		data = masked
	}
	files, err := diff.Parse(data)
	if err != nil {
		return nil, nil, fmt.Errorf("%s is damaged: %w", v.project.relative(path), err)
	}
	for i := range files {
		if v.maskFile(&files[i]); !hasCopy {
			maskFound(&files[i], verdict.Findings)
		}
	}
	return files, verdict.Findings, nil
}

// maskFile hides the secrets in a file's name and rows: a patch is the one part of a record that has them.
func (v *runView) maskFile(f *diff.File) {
	f.Path, f.OldPath = v.mask.String(f.Path), v.mask.String(f.OldPath)
	for i, note := range f.Notes {
		f.Notes[i] = v.mask.String(note)
	}
	if len(f.Rows) == 0 {
		return
	}
	var lines []string
	for _, r := range f.Rows {
		lines = append(lines, r.Text)
	}
	if lines = strings.Split(v.mask.String(strings.Join(lines, "\n")), "\n"); len(lines) != len(f.Rows) {
		f.Rows, f.Notes = nil, append(f.Notes, "not shown, as it holds a secret")
	}
	for i := range f.Rows {
		f.Rows[i].Text = lines[i]
	}
}

// maskFound hides the lines in which only the shell that the gate ran in knew which part is the secret.
func maskFound(f *diff.File, findings []gates.Finding) {
	for _, finding := range findings {
		if !finding.Secret() || finding.File != f.Path {
			continue
		}
		if i := rowOf(f, finding.Line); i >= 0 && !strings.Contains(f.Rows[i].Text, secret.Mask) {
			f.Rows[i].Text = secret.Mask
		}
	}
}

// rowOf returns the index of the row that has a line of the new file, or -1.
func rowOf(f *diff.File, line int) int {
	return slices.IndexFunc(f.Rows, func(r diff.Row) bool { return r.New == cmp.Or(line, -1) })
}
