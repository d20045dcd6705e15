package main

import (
	"bufio"
	"fmt"
	"math"
	"os"
	"strings"
	"sync"
	"time"

	"golang.org/x/term"

	"gateloop/cmd/internal/front"
	"gateloop/harness"
	"gateloop/internal/text"
)

// progress shows a run as it goes. On a terminal the current stage is one line that is redrawn; elsewhere each note is a plain line.
type progress struct {
	*front.Console
	file *os.File
	done chan struct{}
	// verbose shows what a workflow's steps print.
	verbose bool

	mu              sync.Mutex
	stage, activity string
	since           time.Time
	// shown counts the stage's plain lines.
	shown int
}

// maxShown bounds the plain lines for one stage; the record has them all.
const maxShown = 200

func newProgress(f *os.File) *progress {
	p := &progress{Console: front.NewConsole(f), file: f, done: make(chan struct{})}
	if p.Terminal {
		go p.tick()
	}
	return p
}

func (p *progress) note(n harness.Note) {
	if n.Kind == harness.Output && !p.verbose {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.erase()
	label, message := "", text.Clip(text.Line(n.Text), 300)
	if n.Iteration > 0 {
		label = fmt.Sprintf("[%d] ", n.Iteration)
	}
	switch p.shown++; {
	case n.Kind == harness.Output:
		p.Quote("    ", n.Text, math.MaxInt)
	case n.Kind == harness.Asking:
		n.Question.Yes = p.ask(message, n.Question.Cancel)
	case n.Kind == harness.Yielding:
		p.stage = ""
		p.Line("%s%s", front.Dim(label), message)
	case n.Kind == harness.Decided:
		p.stage = ""
		p.Line("%s%s: %s", front.Dim(label), front.Outcome(n.Action), message)
	case n.Kind == harness.Stage:
		p.stage, p.activity, p.since, p.shown = label+message, "", time.Now(), 0
		if !p.Terminal {
			p.Line("%s", p.stage)
		}
	case n.Kind == harness.Ran && p.Terminal:
		p.stage = label + "working"
		p.since, p.activity = time.Now(), ""
		p.Line("%s", front.Dim(label+message))
	case n.Kind == harness.Activity && p.Terminal:
		p.activity, p.shown = ": "+message, p.shown-1
	case p.shown <= maxShown:
		p.Line("%s  %s", front.Dim(label), message)
	}
	p.draw()
}

// ask reads a yes from the terminal. Without one, the answer is no.
func (p *progress) ask(question string, cancel <-chan struct{}) bool {
	if !term.IsTerminal(int(os.Stdin.Fd())) || !term.IsTerminal(int(p.file.Fd())) {
		return false
	}
	fmt.Fprint(p.Out, p.Format("%s [y/N] ", question))
	answer := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(os.Stdin).ReadString('\n') // no answer is a no
		answer <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case line := <-answer:
		return line == "y" || line == "yes"
	case <-cancel:
		return false
	}
}

func (p *progress) tick() {
	ticker := time.NewTicker(time.Second)
	defer ticker.Stop()
	for {
		select {
		case <-p.done:
			return
		case <-ticker.C:
			p.mu.Lock()
			p.erase()
			p.draw()
			p.mu.Unlock()
		}
	}
}

func (p *progress) draw() {
	if !p.Terminal || p.stage == "" {
		return
	}
	status := fmt.Sprintf("%s (%s)%s", p.stage, time.Since(p.since).Round(time.Second), p.activity)
	columns, _ := front.ScreenSize(p.file)
	fmt.Fprint(p.Out, p.Format("%s", front.Dim(front.Fit(status, columns))))
}

func (p *progress) erase() {
	if p.Terminal && p.stage != "" {
		fmt.Fprint(p.Out, "\r\x1b[K")
	}
}

func (p *progress) stop() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.erase()
	p.stage = ""
	close(p.done)
}
