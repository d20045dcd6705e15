package setup

import (
	"context"
	_ "embed"
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/tools/txtar"

	"gateloop/checkpoint"
	"gateloop/harness"
	"gateloop/harness/config"
)

// DemoTask is the task that the demo's mock is scripted for.
const DemoTask = "fix login timeout bug"

// DemoRequest returns the run that the demo in dir shows: four tries, under an exam.
func DemoRequest(dir string) harness.Request {
	return harness.Request{Task: DemoTask, Repo: dir, Options: config.Options{MaxLoops: new(4), ExamOptions: config.ExamOptions{Exam: new(true)}}}
}

// DemoWorkflow is the workflow that the second demo's mock is scripted for.
const DemoWorkflow = "test_generation"

// The demos' repositories: one with a bug, and one with no tests.
var (
	//go:embed demo.txtar
	BuggyDemo []byte
	//go:embed demo_workflow.txtar
	UntestedDemo []byte
)

// Demo creates one of the demos' repositories, and returns its folder. With no dir, it makes a temporary one.
func Demo(ctx context.Context, demo []byte, dir string) (_ string, err error) {
	if dir == "" {
		if dir, err = os.MkdirTemp("", "gateloop-demo-"); err != nil {
			return "", err
		}
	}
	if entries, _ := os.ReadDir(dir); len(entries) > 0 {
		return "", fmt.Errorf("%s is not empty; name a new folder for the demo, or none", dir)
	}
	files, err := txtar.FS(txtar.Parse(demo))
	if err == nil {
		err = os.CopyFS(dir, files)
	}
	if err == nil {
		err = checkpoint.Create(ctx, dir, "Start the project")
	}
	if err != nil {
		return "", fmt.Errorf("create the demo in %s: %w", dir, err)
	}
	return filepath.Abs(dir)
}
