package record

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"

	"gateloop/internal/text"
	"gateloop/trace"
)

const (
	// maxJournal is the size past which a journal takes no more of what agents print and do.
	maxJournal = 64 << 20
	maxLine    = 2000
)

// JournalFile returns the path of a run's progress, which other processes follow.
func JournalFile(r trace.Record) string { return r.Journal() }

// LiveUsageFile returns the path of what a run has used so far, which is there only during a call of an agent.
func LiveUsageFile(r trace.Record) string { return r.Run("live", "usage.json") }

// Line is one line of a journal. In the file, tabs separate its fields.
type Line struct {
	At        time.Time
	Iteration int
	Kind      string
	Text      string
}

// Journal appends to a run's progress. A nil or closed Journal discards, and a failure to write stops no run.
type Journal struct {
	mu   sync.Mutex
	file *os.File
	size int64
}

// OpenJournal continues the journal of r.
func OpenJournal(r trace.Record) (*Journal, error) {
	file, err := trace.Append(JournalFile(r))
	if err != nil {
		return nil, err
	}
	size, _ := file.Seek(0, io.SeekEnd)
	return &Journal{file: file, size: size}, nil
}

// Add writes a line for each line of message. What is bulk is dropped once the journal is full.
func (j *Journal) Add(iteration int, kind, message string, bulk bool) {
	if j == nil {
		return
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	if bulk && j.size > maxJournal {
		return
	}
	var b bytes.Buffer
	head := fmt.Sprintf("%s\t%d\t", time.Now().UTC().Format(time.RFC3339), iteration)
	for line := range strings.SplitSeq(text.Printable(strings.TrimRight(message, "\r\n")), "\n") {
		b.WriteString(head + kind + "\t" + text.Clip(line, maxLine) + "\n")
	}
	if j.size <= maxJournal && j.size+int64(b.Len()) > maxJournal {
		b.WriteString(head + "warning\tThe log is full. From here it has the stages and decisions only.\n")
	}
	j.size += int64(b.Len())
	_, _ = j.file.Write(b.Bytes())
}

// Close ends the journal, so that the record can be sealed.
func (j *Journal) Close() {
	if j != nil {
		_ = j.file.Close() // nothing is buffered
	}
}

// Excerpt is the whole lines between two offsets of a journal.
type Excerpt struct {
	From, To int64
	Lines    []Line
}

// ReadJournal returns the whole lines that lie between from and to.
func ReadJournal(journal io.ReaderAt, from, to int64) Excerpt {
	start := max(from-1, 0) // the byte before says whether from starts a line
	data, _ := io.ReadAll(io.NewSectionReader(journal, start, max(to-start, 0)))
	e := Excerpt{From: max(from, 0), To: max(from, 0)}
	if from > 0 {
		before, rest, found := bytes.Cut(data, []byte("\n"))
		if !found {
			return e
		}
		data, e.From = rest, from+int64(len(before))
	}
	data = data[:bytes.LastIndexByte(data, '\n')+1]
	e.To = e.From + int64(len(data))
	for line := range strings.Lines(string(data)) {
		if fields := strings.SplitN(line[:len(line)-1], "\t", 4); len(fields) == 4 {
			at, _ := time.Parse(time.RFC3339, fields[0])
			iteration, _ := strconv.Atoi(fields[1])
			e.Lines = append(e.Lines, Line{at, iteration, fields[2], fields[3]})
		}
	}
	return e
}
