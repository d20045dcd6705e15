package record

import "gateloop/trace"

// Attempt is one of several runs of a task.
type Attempt struct {
	ID       string `json:"id"`
	Executor string `json:"executor"`
	Outcome  string `json:"outcome"`
	// Passed, Confidence, Risks and Lines rank attempts of one outcome, in that order. Passed counts the independent tests that it passes.
	Passed     int     `json:"passed,omitempty"`
	Confidence float64 `json:"confidence"`
	// Risks counts the findings that did not block.
	Risks int `json:"risks"`
	// Lines counts those added and removed outside tests, and TestLines those inside.
	Lines      int         `json:"lines"`
	TestLines  int         `json:"testLines"`
	Iterations int         `json:"iterations"`
	Usage      trace.Usage `json:"usage"`
}

func (p *Page) attempts(all []Attempt) {
	if len(all) == 0 {
		return
	}
	p.Printf("\n## Attempts\n\nThe best comes first, and this record is a copy of it.\n\n")
	p.Printf("| Run | Executor | Outcome | Independent tests passed | Confidence | Risks | Lines | Test lines | Iterations | Cost |\n|---|---|---|---|---|---|---|---|---|---|\n")
	for _, a := range all {
		p.Printf("| %v | %v | %v | %v | %v | %v | %v | %v | %v | %v |\n",
			a.ID, a.Executor, a.Outcome, a.Passed, a.Confidence, a.Risks, a.Lines, a.TestLines, a.Iterations, a.Usage)
	}
}
