package record

import (
	"fmt"
	"slices"
	"strings"

	"gateloop/internal/text"
)

// Withheld says what a fleet's worker kept out of this copy of a record.
type Withheld struct {
	// Place is the machine and the folder that have the whole record.
	Place string         `json:"place"`
	Files []WithheldFile `json:"files"`
}

// WithheldFile is one file that a copy lacks.
type WithheldFile struct {
	// Path is under .agent-context.
	Path   string `json:"path"`
	Reason string `json:"reason"`
}

// String says what is missing, why, and where it is. It is empty for a record that is whole.
func (w *Withheld) String() string {
	if w == nil {
		return ""
	}
	const maxNamed = 8
	var named []string
	for _, f := range w.Files[:min(len(w.Files), maxNamed)] {
		named = append(named, fmt.Sprintf("%s (%s)", f.Path, f.Reason))
	}
	if more := len(w.Files) - len(named); more > 0 {
		named = append(named, fmt.Sprintf("and %d more", more))
	}
	return fmt.Sprintf("The worker withheld %s: %s. The whole record is at %s.", text.Count(len(w.Files), "file"), strings.Join(named, ", "), w.Place)
}

// MissingPatch returns an error that says where the run's patch is, if it was withheld.
func (s *Summary) MissingPatch() error {
	if s.Withheld == nil || !slices.ContainsFunc(s.Withheld.Files, func(f WithheldFile) bool { return f.Path == "runs/"+s.TaskID+"/diff.patch" }) {
		return nil
	}
	return fmt.Errorf("the patch was withheld, and is at %s", s.Withheld.Place)
}
