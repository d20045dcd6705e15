package trace

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// WriteFile replaces path with data in one step, private to the user.
// It makes the missing folders, and writes over whatever an agent left in the way, following no link.
func WriteFile(path string, data []byte) error { return write(path, data, false) }

// WriteDurable is WriteFile for what must also survive a power cut: patches, and the state to resume from.
func WriteDurable(path string, data []byte) error { return write(path, data, true) }

// WriteJSON is WriteFile for an indented JSON document.
func WriteJSON(path string, v any) error {
	data, err := Marshal(v)
	if err != nil {
		return fmt.Errorf("encode %s: %w", path, err)
	}
	return WriteFile(path, data)
}

// Marshal encodes v as every JSON file and --json answer is encoded.
func Marshal(v any) ([]byte, error) {
	var buf bytes.Buffer
	enc := json.NewEncoder(&buf)
	enc.SetEscapeHTML(false)
	enc.SetIndent("", "  ")
	err := enc.Encode(v)
	return buf.Bytes(), err
}

// ReadJSON reads a file of a record. It refuses a format newer than this release knows.
func ReadJSON(path string, v any) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	var head struct {
		SchemaVersion int `json:"schemaVersion"`
	}
	if json.Unmarshal(data, &head) == nil && head.SchemaVersion > SchemaVersion {
		return fmt.Errorf("%s has format version %d; upgrade Gateloop to open it", path, head.SchemaVersion)
	}
	if err := json.Unmarshal(data, v); err != nil {
		return fmt.Errorf("%s is damaged: %w", path, err)
	}
	return nil
}

// Pending is a file being written, which appears at its path only on Commit.
type Pending struct {
	*os.File
	path string
}

// Create starts a file that WriteFile would take whole.
func Create(path string) (*Pending, error) {
	dir := filepath.Dir(path)
	if err := MakeDir(dir); err != nil {
		return nil, err
	}
	f, err := os.CreateTemp(dir, "."+filepath.Base(path)+".*")
	if err != nil {
		return nil, err
	}
	return &Pending{f, path}, nil
}

// Commit closes the file and moves it into place.
func (p *Pending) Commit() error {
	err := p.Close()
	if err == nil {
		err = replace(p.Name(), p.path)
	}
	if err != nil {
		p.Discard()
	}
	return err
}

// Move renames a file as WriteFile would write it.
func Move(from, to string) error {
	if err := MakeDir(filepath.Dir(to)); err != nil {
		return err
	}
	return replace(from, to)
}

func replace(from, to string) error {
	if info, err := os.Lstat(to); err == nil && info.IsDir() {
		if err := os.RemoveAll(to); err != nil {
			return err
		}
	}
	return os.Rename(from, to)
}

// Append opens a private log for appending. It refuses a link.
func Append(path string) (*os.File, error) {
	return os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND|syscall.O_NOFOLLOW, 0o600)
}

// Discard closes the file and removes it.
func (p *Pending) Discard() {
	_ = p.Close()
	_ = os.Remove(p.Name())
}

func write(path string, data []byte, durable bool) error {
	err := writeOnce(path, data, durable)
	if errors.Is(err, fs.ErrNotExist) { // `git clean` took the folder just then
		err = writeOnce(path, data, durable)
	}
	return err
}

func writeOnce(path string, data []byte, durable bool) error {
	f, err := Create(path)
	if err != nil {
		return err
	}
	if _, err = f.Write(data); err == nil && durable {
		err = f.Sync()
	}
	if err != nil {
		f.Discard()
		return fmt.Errorf("write %s: %w", path, err)
	}
	return f.Commit()
}

// MakeDir makes a private folder and its parents.
// Below .agent-context, a link or a file that stands in a folder's place is replaced.
func MakeDir(dir string) error {
	if !strings.Contains(dir, string(filepath.Separator)+ContextDir+string(filepath.Separator)) {
		return os.MkdirAll(dir, 0o700)
	}
	if err := MakeDir(filepath.Dir(dir)); err != nil {
		return err
	}
	switch info, err := os.Lstat(dir); {
	case err == nil && info.IsDir():
		if info.Mode().Perm()&0o700 != 0o700 {
			return os.Chmod(dir, 0o700)
		}
		return nil
	case err == nil:
		if err := os.Remove(dir); err != nil {
			return err
		}
	}
	if err := os.Mkdir(dir, 0o700); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

// CopyFiles copies a folder's regular files, if it is there, but for some.
func CopyFiles(from, to string, but ...string) error {
	return filepath.WalkDir(from, func(path string, d fs.DirEntry, err error) error {
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		if err != nil || !d.Type().IsRegular() || slices.Contains(but, path) {
			return err
		}
		data, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		return WriteFile(to+strings.TrimPrefix(path, from), data)
	})
}
