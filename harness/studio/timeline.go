package studio

import (
	"errors"
	"io/fs"
	"net/http"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"

	"gateloop/harness/record"
)

// maxCalls bounds the calls that a page shows at first: the latest.
const maxCalls = 100

// call is one turn of an agent, or one run of a script.
type call struct {
	// Dir is its folder, from the run's.
	Dir       string
	Iteration int
	Name      string
	// Result is nil for a script, and for an agent that is still at work.
	Result    *ending
	HasPrompt bool
}

// ending is how an agent's turn ended.
type ending struct{ record.ExecutorFile }

// Said returns the agent's last message.
func (e *ending) Said() string { return withoutUpdate(e.ExecutorResult.FinalText) }

// callDirs lists the calls in order, without reading them.
func (v *runView) callDirs() (calls []call) {
	numbered := func(dir string) (names []string) {
		entries, _ := os.ReadDir(v.record.Run(dir)) // a run may have none yet
		for _, e := range entries {
			if e.IsDir() {
				names = append(names, e.Name())
			}
		}
		digits := func(name string) int { return strings.IndexByte(name+"-", '-') }
		slices.SortStableFunc(names, func(a, b string) int { return digits(a) - digits(b) })
		return names
	}
	for _, number := range numbered("iterations") {
		n, _ := strconv.Atoi(number)
		dir := path.Join("iterations", number)
		if v.Workflow == nil {
			calls = append(calls, call{Dir: dir, Iteration: n, Name: v.Executor})
			continue
		}
		for _, step := range numbered(dir + "/steps") {
			_, name, _ := strings.Cut(step, "-")
			calls = append(calls, call{Dir: path.Join(dir, "steps", step), Iteration: n, Name: name})
		}
	}
	return calls
}

// callsView is the latest calls, and the count of those before.
type callsView struct {
	Calls   []call
	Earlier int
}

// Calls returns the latest calls, with how they ended.
func (v *runView) Calls() callsView {
	calls := v.callDirs()
	earlier := len(calls) - v.limit(len(calls), maxCalls)
	calls = calls[earlier:]
	for i := range calls {
		c, result := &calls[i], new(ending)
		if v.project.readJSON(v.record.Run(c.Dir, "executor.result.json"), result) == nil {
			c.Result = result
		}
		c.HasPrompt = fileExists(v.project, v.record.Run(c.Dir, "prompt.md"))
	}
	return callsView{slices.DeleteFunc(calls, func(c call) bool { return v.Workflow == nil && !c.HasPrompt }), earlier}
}

// round is one iteration: who worked, what the gate said if it was asked, and what people said after that.
type round struct {
	Number   int
	Calls    []call
	Verdict  *record.Iteration
	Messages []message
}

// Timeline returns the iterations in order.
func (v *runView) Timeline() (rounds []*round) {
	at := func(n int) *round {
		i, found := slices.BinarySearchFunc(rounds, n, func(r *round, n int) int { return r.Number - n })
		if !found {
			rounds = slices.Insert(rounds, i, &round{Number: n})
		}
		return rounds[i]
	}
	for _, c := range v.Calls().Calls {
		at(c.Iteration).Calls = append(at(c.Iteration).Calls, c)
	}
	for i, it := range v.Iterations {
		at(it.Iteration).Verdict = &v.Iterations[i]
	}
	for _, m := range v.messages() {
		at(m.After).Messages = append(at(m.After).Messages, m)
	}
	return rounds
}

// Prompt returns what the agent of a call was told.
func (v *runView) Prompt(dir string) (string, error) {
	data, err := v.project.read(v.record.Run(dir, "prompt.md"))
	return string(data), err
}

func showPrompt(w http.ResponseWriter, r *http.Request, v *runView) error {
	dir := r.FormValue("call")
	if !fs.ValidPath(dir) {
		return notFound{errors.New("the run has no such call")}
	}
	prompt, err := v.Prompt(dir)
	if err != nil {
		return notFound{err}
	}
	return fragment(w, http.StatusOK, "prompt", prompt)
}
