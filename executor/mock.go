package executor

import (
	"encoding/json"
	"fmt"
	"os"
	"sync"

	"gateloop/executor/mock"
)

const mockName = "mock"

// mockAgent picks the mock's play for each call.
type mockAgent struct {
	script  *mock.Script
	program string

	mu    sync.Mutex
	steps map[mockStep]mockCalls
}

type mockStep struct {
	runID, agent string
	iteration    int
}

type mockCalls struct {
	count       int
	rateLimited bool // the last one
}

func newMockAgent(scriptPath string) (m *mockAgent, err error) {
	m = &mockAgent{script: mock.Default(), steps: map[mockStep]mockCalls{}}
	if scriptPath != "" {
		if m.script, err = mock.Load(scriptPath); err != nil {
			return nil, err
		}
	}
	if m.program, err = os.Executable(); err != nil {
		return nil, fmt.Errorf("find our own program, to run it as the mock: %w", err)
	}
	return m, nil
}

// next returns the mock's argv and input. Only a correction or a retry after a rate limit
// moves on to a play's Then; any other repeat of a step starts it over.
func (m *mockAgent) next(r *Request) (argv []string, stdin string, err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	step := mockStep{r.RunID, r.Step, r.Iteration}
	calls := m.steps[step]
	if r.Session == "" && !calls.rateLimited {
		calls.count = 0
	}
	play := m.script.Play(r.Step, r.Iteration, calls.count)
	m.steps[step] = mockCalls{calls.count + 1, play.Error != nil && play.Error.Status == 429}
	input, err := json.Marshal(mock.Call{Session: r.Session, Play: play})
	return []string{m.program, mock.Arg}, string(input), err
}
