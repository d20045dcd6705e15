package flow

import (
	"cmp"

	"gateloop/agents"
)

// Agents returns the agents that the workflows folder's workflows can name.
func (s *Source) Agents() *agents.Library { return s.agents() }

// Find returns the file of the workflow that ref names.
func (s *Source) Find(ref string) (string, error) { return s.loader().Find(ref, s.dir) }

// Folder returns where a new workflow belongs. It need not exist.
func (s *Source) Folder() string {
	name := cmp.Or(s.Config.WorkflowsDir, "workflows")
	return append(s.folders(name), Path(s.home, name))[0]
}

// CheckUnsaved returns the problems that the workflow in file would have, were data its text.
func (s *Source) CheckUnsaved(file string, data []byte) agents.Problems {
	loader := s.loader()
	loader.Agents = s.agents()
	return loader.Check(file, data)
}
