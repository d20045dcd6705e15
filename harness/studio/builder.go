package studio

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"path/filepath"
	"slices"
	"strings"

	"gateloop/agents"
	"gateloop/executor"
	"gateloop/harness/flow"
	"gateloop/harness/studio/draft"
	"gateloop/workflows"
)

// builderView is the form that edits one workflow.
type builderView struct {
	// Name is the workflow's that was opened, and Original its text then, in base64. Both are "" for a new one.
	Name, Original string
	Folder         string
	BuiltIn, Saved bool
	Workflows      []string
	Pool           []poolGroup
	Zones          []zone
	// Blanks are the slots from which the page makes new ones.
	Blanks   []slotView
	Settings map[string]fieldView
	Check    checkResult
}

type poolGroup struct {
	Name  string
	Items []poolItem
}

type poolItem struct{ Kind, Target, Label, Hint string }

type zone struct {
	Phase workflows.Phase
	Slots []slotView
}

type slotView struct {
	draft.Slot
	Phase  workflows.Phase
	Fields []fieldView
}

// Tall reports whether the target needs more than a line.
func (s slotView) Tall() bool { return strings.Contains(s.Target, "\n") }

// Summary names the options that are set.
func (s slotView) Summary() string {
	var set []string
	for _, f := range s.Fields {
		if f.Value != "" {
			set = append(set, f.Key+": "+f.Value)
		}
	}
	return strings.Join(set, " · ")
}

// fieldView is one input. Name is the form's, and Key the file's.
type fieldView struct {
	draft.Field
	Name, Value, Help string
	// Choices makes it a list to choose from.
	Choices []string
}

// Tall reports whether the field needs more than a line.
func (f fieldView) Tall() bool { return f.Key == "init_script" || strings.Contains(f.Value, "\n") }

// Label is the last part of the key.
func (f fieldView) Label() string { return f.Key[strings.LastIndexByte(f.Key, '.')+1:] }

func newField(f draft.Field, prefix, value string) fieldView {
	v := fieldView{Field: f, Name: prefix + f.Key, Value: value}
	switch {
	case f.Type == draft.Switch:
		v.Choices = []string{"true", "false"}
	case f.Key == "executor":
		v.Choices = executor.Names()
	case f.Key == "type":
		v.Choices = []string{"auto", "bugfix", "feature", "refactor"}
	}
	if v.Choices != nil && value != "" && !slices.Contains(v.Choices, value) {
		v.Choices = append(v.Choices, value)
	}
	return v
}

func newSlot(s draft.Slot, phase workflows.Phase) slotView {
	v := slotView{Slot: s, Phase: phase}
	for _, f := range draft.Options {
		v.Fields = append(v.Fields, newField(f, "slot.", s.Options[f.Key]))
	}
	return v
}

// workflowFile returns the file of a workflow that has a name here, unless that lies outside the project.
func (s *Server) workflowFile(source *flow.Source, name string) (string, error) {
	if !slices.Contains(source.Names(), name) {
		return "", notFound{fmt.Errorf("there is no workflow %q in this project", name)}
	}
	file, err := source.Find(name)
	if err == nil && !s.shows(file) {
		err = fmt.Errorf("the workflow %s lies outside this project, where the studio does not go", name)
	}
	return file, err
}

// workflowNames lists the shipped workflows and the project's own.
func (s *Server) workflowNames(source *flow.Source) []string {
	return slices.DeleteFunc(source.Names(), func(name string) bool {
		file, err := source.Find(name)
		return err != nil || !s.shows(file)
	})
}

// shows reports whether an agent's or a workflow's file is one that the studio may show.
func (s *Server) shows(file string) bool { return builtIn(file) || s.project.holds(file) }

func builtIn(file string) bool { return strings.HasPrefix(file, agents.BuiltIn+"/") }

func (s *Server) showBuilder(w http.ResponseWriter, r *http.Request) error {
	source, err := flow.Open(s.dir, "")
	if err != nil {
		return err
	}
	v := builderView{Name: r.FormValue("workflow"), Saved: r.Form.Has("saved"), Workflows: s.workflowNames(source), Settings: map[string]fieldView{}}
	path, data := s.target(source, v.Name, v.Name), []byte(emptyWorkflow)
	v.Folder = s.project.relative(filepath.Dir(path))
	if v.Name != "" {
		file, err := s.workflowFile(source, v.Name)
		if err == nil {
			data, err = workflows.Text(file)
		}
		if err != nil {
			return err
		}
		v.BuiltIn, v.Original = builtIn(file), base64.StdEncoding.EncodeToString(data)
	}
	file, err := draft.Read(s.project.relative(path), data)
	if err != nil {
		return fmt.Errorf("%w; mend the file in an editor, and open it again", err)
	}
	schema, err := workflows.Schema()
	if err != nil {
		return err
	}
	for _, f := range draft.Settings {
		field := newField(f, "", file.Settings[f.Key])
		if property := schema.Properties[f.Key]; property != nil {
			field.Help = property.Description
		}
		v.Settings[f.Key] = field
	}
	for _, phase := range draft.Phases {
		z := zone{Phase: phase}
		for _, slot := range file.Slots[phase] {
			z.Slots = append(z.Slots, newSlot(slot, phase))
		}
		v.Zones = append(v.Zones, z)
	}
	for _, kind := range []string{"agent", "script", "workflow"} {
		v.Blanks = append(v.Blanks, newSlot(draft.Slot{Kind: kind}, ""))
	}
	if v.Check, err = s.check(source, path, data); err != nil {
		return err
	}
	v.Pool = s.pool(source, v.Name)
	return s.page(w, http.StatusOK, frame{Title: cmp.Or(v.Name, "New workflow"), Section: "builder"}, "builder", v)
}

// pool lists what a zone can take: the agents by folder, a script, and the other workflows.
func (s *Server) pool(source *flow.Source, except string) (groups []poolGroup) {
	library, byFolder := source.Agents(), map[string][]poolItem{}
	for _, name := range library.Names() {
		agent, _ := library.Get(name)
		if folder := filepath.Dir(s.project.relative(agent.File)); s.shows(agent.File) {
			byFolder[folder] = append(byFolder[folder], poolItem{"agent", agent.Name, agent.Name, cmp.Or(agent.Description, agent.Role)})
		}
	}
	for _, folder := range slices.Sorted(maps.Keys(byFolder)) {
		if folder != agents.BuiltIn {
			groups = append(groups, poolGroup{folder + "/", byFolder[folder]})
		}
	}
	others := poolGroup{Name: "Sub-workflows"}
	for _, name := range s.workflowNames(source) {
		if name != except {
			others.Items = append(others.Items, poolItem{"workflow", name, name, ""})
		}
	}
	script := poolItem{"script", "", "script", "A command that gets the state"}
	return append(groups, poolGroup{"Built in", byFolder[agents.BuiltIn]}, poolGroup{"Scripts", []poolItem{script}}, others)
}

// agentView is an agent's preview.
type agentView struct {
	*agents.Agent
	Place  string
	Faults []string
}

// ReadOnly reports whether the agent may edit nothing.
func (a agentView) ReadOnly() bool { return a.Edit != nil && len(a.Edit) == 0 }

func (s *Server) showAgent(w http.ResponseWriter, r *http.Request) error {
	source, err := flow.Open(s.dir, "")
	if err != nil {
		return err
	}
	agent, faults := source.Agents().Get(r.FormValue("name"))
	if agent == nil || !s.shows(agent.File) {
		return notFound{errors.New("there is no such agent in this project; reload the page")}
	}
	v := agentView{Agent: agent, Place: s.project.relative(agent.File)}
	for _, fault := range faults {
		v.Faults = append(v.Faults, fault.Message)
	}
	return fragment(w, http.StatusOK, "agent", v)
}
