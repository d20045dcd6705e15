package flow

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"gateloop/internal/text"
	"gateloop/trace"
)

// header starts a log, and each part of it that a resume adds. It lets --resume find the run from the log alone.
const header = "# gateloop run %q in %q\n"

// Log tells people what each step of a workflow was given and did. A nil Log discards.
type Log struct {
	file *os.File
	// copy is where the user asked for the log, and copied how much of file it has.
	copy   *os.File
	copied int64
	live   bool
	err    error
}

// OpenLog continues the record's log, and a copy at the path copyTo unless that is empty.
// Unless it is live, the copy gets its text only at the end, as it must where Gateloop watches the checkout for changes.
func OpenLog(rec trace.Record, root, copyTo string, live bool) (l *Log, err error) {
	l = &Log{live: live}
	path := rec.Orchestrator("workflow.log")
	if err := trace.MakeDir(filepath.Dir(path)); err != nil {
		return nil, err
	}
	if l.file, err = trace.Append(path); err != nil {
		return nil, err
	}
	if l.copied, err = l.file.Seek(0, io.SeekEnd); err == nil && copyTo != "" {
		l.copy, err = OpenCopy(copyTo)
	}
	if err != nil {
		return nil, errors.Join(err, l.file.Close())
	}
	l.write(fmt.Sprintf(header, rec.ID, root))
	return l, nil
}

// OpenCopy opens a log of the user's choosing. A folder that it has to make ignores itself, so that git does not show it.
func OpenCopy(path string) (*os.File, error) {
	if dir := filepath.Dir(path); !exists(dir) {
		if err := errors.Join(os.MkdirAll(dir, 0o700), os.WriteFile(filepath.Join(dir, ".gitignore"), []byte("*\n"), 0o600)); err != nil {
			return nil, fmt.Errorf("make the log's folder: %w", err)
		}
	}
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return nil, fmt.Errorf("open the log: %w", err)
	}
	return f, nil
}

// Line adds an entry.
func (l *Log) Line(iteration int, message string) {
	l.write(fmt.Sprintf("%s [%d] %s\n", time.Now().Format(time.DateTime), iteration, text.Line(message)))
}

// Quote adds foreign text, each line behind a bar.
func (l *Log) Quote(s string) {
	l.write("    | " + strings.ReplaceAll(text.Printable(strings.TrimRight(s, "\n")), "\n", "\n    | ") + "\n")
}

func (l *Log) write(s string) {
	if l == nil || l.err != nil {
		return
	}
	if _, l.err = l.file.WriteString(s); l.err == nil && l.live {
		l.err = l.catchUp()
	}
}

func (l *Log) catchUp() error {
	if l.copy == nil {
		return nil
	}
	from, err := os.Open(l.file.Name())
	if err != nil {
		return err
	}
	defer from.Close()
	n, err := io.Copy(l.copy, io.NewSectionReader(from, l.copied, 1<<62))
	l.copied += n
	return err
}

// Close completes the copy, and returns the first error in writing.
func (l *Log) Close() error {
	if l == nil {
		return nil
	}
	err := errors.Join(l.err, l.catchUp(), l.file.Close())
	if l.copy != nil {
		err = errors.Join(err, l.copy.Close())
	}
	if err != nil {
		return fmt.Errorf("write the log: %w", err)
	}
	return nil
}

// RunOf returns the run that --resume names: by its id in the repository at dir, by its log, or by a file of its record.
// In a log that several runs share, it is the last.
func RunOf(ref, dir string) (id, repo string, err error) {
	if info, err := os.Stat(ref); err != nil || info.IsDir() {
		return ref, dir, nil
	}
	path, err := filepath.Abs(ref)
	if err != nil {
		return "", "", err
	}
	if root, inside, found := strings.Cut(path, "/"+trace.ContextDir+"/"); found {
		if parts := strings.Split(inside, "/"); len(parts) > 2 && parts[0] != "history" {
			return parts[1], root, nil
		}
		return "", "", fmt.Errorf("%s is not part of a task's latest run, and only that can be resumed", ref)
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return "", "", err
	}
	log := "\n" + string(data)
	if _, err := fmt.Sscanf(log[strings.LastIndex(log, "\n"+header[:strings.Index(header, "%")])+1:], header, &id, &repo); err != nil {
		return "", "", fmt.Errorf("%s is not the log of a Gateloop run; give a log, or an id from `gateloop runs`", ref)
	}
	return id, repo, nil
}
