package studio

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"gateloop/harness/flow"
	"gateloop/harness/studio/draft"
	"gateloop/internal/jsonc"
	"gateloop/trace"
	"gateloop/workflows"
)

const emptyWorkflow = "{}\n"

// target returns where a workflow that was opened as one name is saved as another: in its own file, or in a new one.
func (s *Server) target(source *flow.Source, opened, name string) string {
	if file, err := s.workflowFile(source, name); err == nil && name == opened && !builtIn(file) {
		return file
	}
	return filepath.Join(source.Folder(), cmp.Or(name, "workflow")+".json")
}

// edit is a submitted form.
type edit struct {
	source *flow.Source
	// opened and name are the workflow's when it was opened, and now.
	opened, name   string
	original, data []byte
}

func (s *Server) readEdit(r *http.Request) (e edit, err error) {
	e.opened, e.name = r.FormValue("opened"), strings.TrimSuffix(strings.TrimSpace(r.FormValue("file")), ".json")
	if e.source, err = flow.Open(s.dir, ""); err != nil {
		return e, err
	}
	if e.original, err = base64.StdEncoding.DecodeString(r.FormValue("original")); err != nil {
		return e, err
	}
	if len(e.original) == 0 {
		e.original = []byte(emptyWorkflow)
	}
	file, err := draft.Read(e.opened, e.original)
	if err = cmp.Or(err, workflows.CheckKind(e.opened, e.original)); err != nil {
		return e, err
	}
	d := draft.Draft{Settings: draft.Values{}, Slots: map[workflows.Phase][]draft.Slot{}}
	for _, f := range draft.Settings {
		d.Settings[f.Key] = formText(r, f.Key)
	}
	// Every slot has every field, so the nth value of each is the nth slot's.
	for i, phase := range r.Form["slot.phase"] {
		field := func(key string) string {
			if values := r.Form["slot."+key]; i < len(values) {
				return strings.ReplaceAll(values[i], "\r\n", "\n")
			}
			return ""
		}
		slot := draft.Slot{Origin: field("origin"), Kind: field("kind"), Target: field("target"), Options: draft.Values{}}
		for _, f := range draft.Options {
			slot.Options[f.Key] = field(f.Key)
		}
		d.Slots[workflows.Phase(phase)] = append(d.Slots[workflows.Phase(phase)], slot)
	}
	e.data = file.Write(d)
	return e, nil
}

// saveDraft writes a workflow, with its errors if it has any: unfinished work is worth keeping.
func (s *Server) saveDraft(w http.ResponseWriter, r *http.Request) error {
	e, err := s.readEdit(r)
	if err != nil {
		return err
	}
	known := e.name == e.opened && slices.Contains(e.source.Names(), e.name)
	if !known && (trace.CheckID(e.name) != nil || !workflows.IsName(e.name) || strings.HasSuffix(e.name, ".schema")) {
		return about(w, "file", errors.New("name the file with letters, digits, hyphens and underscores"))
	}
	if len(e.data) > jsonc.MaxSize {
		return fmt.Errorf("the workflow is larger than the limit of %d MiB", jsonc.MaxSize>>20)
	}
	s.saving.Lock()
	defer s.saving.Unlock()
	path := s.target(e.source, e.opened, e.name)
	if !s.project.holds(path) {
		return fmt.Errorf("%s lies outside this project, where the studio does not go", path)
	}
	switch other, lookErr := e.source.Find(e.name); {
	case e.name == e.opened && fileExists(s.project, path):
		err = s.project.replace(path, e.original, e.data)
	case e.name != e.opened && lookErr == nil && !fileExists(s.project, path) && !r.Form.Has("displace"):
		whose := "the workflow in " + s.project.relative(other)
		if builtIn(other) {
			whose = "a workflow that ships with Gateloop"
		}
		return about(w, "displace", fmt.Errorf("the name %s belongs to %s; choose another, or tick “Take its place”", e.name, whose))
	default:
		err = s.project.create(path, e.data)
	}
	if err != nil {
		return about(w, "file", err)
	}
	return s.goTo(w, "builder?saved&workflow="+url.QueryEscape(e.name))
}

// create writes a file that is not there yet.
func (p project) create(path string, data []byte) error {
	name := p.relative(path)
	if err := p.files.MkdirAll(filepath.Dir(name), 0o777); err != nil {
		return err
	}
	f, err := p.files.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s exists already, and was left as it is; save under another name", name)
	} else if err != nil {
		return err
	}
	_, err = f.Write(data)
	if err = errors.Join(err, f.Sync(), f.Close()); err != nil {
		_ = p.files.Remove(name)
	}
	return err
}

// replace gives a file new content in one step, if it still has the old. It keeps the file's mode, and any link to it.
func (p project) replace(path string, old, data []byte) error {
	path, err := filepath.EvalSymlinks(path)
	if err != nil {
		return err
	}
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	f, err := trace.Create(path)
	if err != nil {
		return err
	}
	_, err = f.Write(data)
	err = errors.Join(err, f.Chmod(info.Mode().Perm()), f.Sync())
	if now, readErr := p.read(path); err == nil && (readErr != nil || !bytes.Equal(now, old)) {
		err = fmt.Errorf("%s has changed on disk since you opened it, and was left as it is; save under another name, or reload to start from it",
			p.relative(path))
	}
	if err != nil {
		f.Discard()
		return err
	}
	return f.Commit()
}
