package deps

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"gateloop/trace"
)

// answerAge is how long an answer is kept. It bounds the harm of what no state covers, such as a version manager that we do not know.
const answerAge = time.Hour

// answer returns the last answer to a question about the user's Pythons, if state gives the same line for it as then.
// Otherwise it asks. A failure is not kept.
func (in *Installed) answer(question string, state func(answer string) string, ask func() (string, bool)) (string, bool) {
	file := filepath.Join(in.repo.CacheDir, "deps", "pythons", fmt.Sprintf("%x", mix(question)))
	if info, err := os.Stat(file); err == nil && time.Since(info.ModTime()) < answerAge {
		if then, answer, whole := strings.Cut(head(file, info.Size()), "\n"); whole && state(answer) == then {
			return answer, true
		}
	}
	answer, ok := ask()
	if ok {
		_ = trace.WriteFile(file, []byte(state(answer)+"\n"+answer)) // or it is asked again
	}
	return answer, ok
}
