// Package flow holds the parts of running a workflow that need nothing of the engine:
// finding its files and its config, and keeping its log.
package flow

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"gateloop/agents"
	"gateloop/harness/config"
	"gateloop/internal/fspath"
	"gateloop/internal/jsonc"
	"gateloop/workflows"
)

// Source is where a command finds workflows and agents.
// That need not be the repository that they work on: a workflow's workdir can name any folder.
type Source struct {
	Config config.Config
	// dir is where the command starts, home holds the config, and root is the repository around dir, or dir.
	dir, home, root string
	// given is true for a config that the user named.
	given bool
}

// Open reads configFile, or else the config in dir or at the root of its repository.
func Open(dir, configFile string) (s *Source, err error) {
	if _, err := os.Stat(dir + "/."); err != nil {
		return nil, fmt.Errorf("%s is not a folder", dir)
	}
	s = &Source{dir: dir, home: dir, root: rootOf(dir), given: configFile != ""}
	if s.given {
		s.home = filepath.Dir(configFile)
		s.Config, err = config.LoadFile(configFile)
		return s, err
	}
	if !config.Present(dir) {
		s.home = s.root
	}
	home, err := filepath.Abs(s.home)
	if err == nil {
		s.Config, err = config.Load(home)
	}
	return s, err
}

func rootOf(dir string) string {
	for at := dir; ; at = filepath.Join(at, "..") {
		if exists(filepath.Join(at, ".git")) {
			return at
		}
		if same(at, filepath.Join(at, "..")) || !exists(at) {
			return dir
		}
	}
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func same(a, b string) bool {
	first, errA := os.Stat(a)
	second, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(first, second)
}

// folders returns the folders of that name that exist in any of the source's places, and then those of more.
func (s *Source) folders(name string, more ...string) (found []string) {
	for _, dir := range slices.Concat([]string{fspath.Typed(s.dir, name), fspath.Typed(s.home, name), fspath.Typed(s.root, name)}, more) {
		if exists(dir) && !slices.ContainsFunc(found, func(have string) bool { return same(have, dir) }) {
			found = append(found, dir)
		}
	}
	return found
}

func (s *Source) folderName() string { return cmp.Or(s.Config.WorkflowsDir, "workflows") }

func (s *Source) loader() workflows.Loader {
	return workflows.Loader{Dirs: s.folders(s.folderName()), Near: []string{s.dir}, MaxLoops: int(s.Config.DefaultMaxLoops)}
}

// Agents returns the agents that workflows can name: those of the agents folder, of the folders in more, and the shipped ones.
func (s *Source) Agents(more ...string) *agents.Library {
	name := cmp.Or(s.Config.AgentsDir, "agents")
	library := agents.Load(s.folders(name, more...)...)
	if s.Config.AgentsDir != "" && len(s.folders(name)) == 0 {
		library.Problems.Warnings = append(library.Problems.Warnings, jsonc.Problem{File: name, Message: "the config's agents_dir does not exist"})
	}
	return library
}

// Load reads the workflow that ref names. Agents are also looked for beside its file, or beside the workflows folder that holds it.
func (s *Source) Load(ref string) (*workflows.Workflow, agents.Problems) {
	loader := s.loader()
	var beside []string
	if file, err := loader.Find(ref, "."); err == nil && exists(file) {
		dir := filepath.Dir(file)
		if same(dir, filepath.Join(dir, "..", "workflows")) {
			dir = filepath.Join(dir, "..")
		}
		beside = []string{filepath.Join(dir, "agents")}
	}
	loader.Agents = s.Agents(beside...)
	return loader.Load(ref)
}

// Find returns the file of the workflow that ref names.
func (s *Source) Find(ref string) (string, error) { return s.loader().Find(ref, s.dir) }

// Folder returns where a new workflow belongs. It need not exist.
func (s *Source) Folder() string {
	return append(s.folders(s.folderName()), fspath.Typed(s.home, s.folderName()))[0]
}

// CheckUnsaved returns the problems that the workflow in file would have, were data its text.
func (s *Source) CheckUnsaved(file string, data []byte) agents.Problems {
	loader := s.loader()
	loader.Agents = s.Agents()
	_, problems := loader.Read(file, data)
	return problems
}

// Names lists the workflows in the workflows folder, and the shipped ones.
func (s *Source) Names() []string { return s.loader().Names() }

// Workdir returns the folder to work in: the flag's, the workflow's, the config's, or where the command starts.
func (s *Source) Workdir(flag, workflow string) (string, error) {
	dir := s.dir
	switch {
	case flag != "":
		dir = fspath.Typed(".", flag)
	case workflow != "":
		dir = fspath.Typed(s.dir, workflow)
	case s.Config.Workdir != "":
		dir = fspath.Typed(s.home, s.Config.Workdir)
	}
	if !exists(dir + "/.") {
		return "", fmt.Errorf("the workdir %s is not a folder", dir)
	}
	return filepath.Abs(dir)
}

// ConfigFor returns the config for work on the repository at root.
// Where that has a config of its own, it says how work is judged there, and the source's says how agents are started.
func (s *Source) ConfigFor(root string) (config.Config, error) {
	own := s.Config
	if inSubFolder := !s.given && !same(root, s.home) && same(root, s.root); inSubFolder && own.Protects() {
		return own, fmt.Errorf("the config in %s cannot protect anything; move its protected, deny, contracts and rules to the repository's root", s.home)
	}
	if s.given || same(root, s.home) || !config.Present(root) {
		return own, nil
	}
	c, err := config.Load(root)
	if err != nil {
		return c, err
	}
	c = c.With(config.Options{Executor: own.Executor, ExecutorCommand: own.ExecutorCommand, Agent: own.Agent, Model: own.Model, MockScript: own.MockScript})
	if own.WantsExam() {
		c = c.With(config.Options{ExamOptions: config.ExamOptions{
			Exam: new(true), Examiner: own.Examiner, ExaminerModel: own.ExaminerModel, ExaminerCommand: own.ExaminerCommand,
		}})
	}
	c.OpenCodeBinary, c.InitScript, c.LogDir = cmp.Or(own.OpenCodeBinary, c.OpenCodeBinary), cmp.Or(own.InitScript, c.InitScript), cmp.Or(own.LogDir, c.LogDir)
	c.OpenCodeDefaults, c.NoLogFile = c.OpenCodeDefaults.Merge(own.OpenCodeDefaults), c.NoLogFile || own.NoLogFile
	if own.ResumeReasons != nil {
		c.ResumeReasons = own.ResumeReasons
	}
	if *own.Timeout != *config.Defaults().Timeout {
		c.Timeout = own.Timeout
	}
	return c, nil
}
