package trace

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

const (
	maxSlug   = 56
	hashChars = 8
	maxID     = 100
)

// TaskID returns the task's slug.
// A hash is added where the slug alone could stand for another task:
// the task is too long for it, or has letters that it cannot spell.
func TaskID(task string) string {
	var slug []byte
	lossy := false
	for _, r := range strings.ToLower(norm.NFKD.String(task)) {
		if 'a' <= r && r <= 'z' || '0' <= r && r <= '9' {
			slug = append(slug, byte(r))
			continue
		}
		lossy = lossy || unicode.In(r, unicode.L, unicode.N, unicode.So)
		if len(slug) > 0 && slug[len(slug)-1] != '-' {
			slug = append(slug, '-')
		}
	}
	id := strings.TrimRight(string(slug), "-")
	if id != "" && len(id) <= maxSlug && !lossy {
		return id
	}
	if id == "" {
		id = "task"
	}
	sum := sha256.Sum256([]byte(norm.NFC.String(strings.TrimSpace(task))))
	id = strings.TrimRight(id[:min(len(id), maxSlug-hashChars-1)], "-")
	return id + "-" + hex.EncodeToString(sum[:])[:hashChars]
}

// CheckID refuses an id that could not be a folder's name, or could be taken for a flag.
func CheckID(id string) error {
	valid := id != "" && len(id) <= maxID && !strings.Contains(id, "..")
	for i, r := range id {
		plain := r < unicode.MaxASCII && (unicode.IsLetter(r) || unicode.IsDigit(r))
		valid = valid && (plain || i > 0 && strings.ContainsRune("-_.", r))
	}
	if !valid {
		return fmt.Errorf("%q is not a run id: use up to %d letters, digits, dots, hyphens and underscores, starting with a letter or digit", id, maxID)
	}
	return nil
}
