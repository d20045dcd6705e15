// Package gocache is a build cache for the go command, in layers: it reads them all, and writes only the first.
// They are folders in the go command's own format, so one can be the user's cache.
//
// The go command starts it through GOCACHEPROG, as a copy of our own binary. `go doc cmd/go/internal/cacheprog` has the protocol.
package gocache

import (
	"bufio"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

const (
	entryPoint = "serve-go-build-cache"
	idSize     = 32
	// As the go command does, we mark a file as used once an hour, and look once a day for those that are long unused.
	useInterval  = time.Hour
	trimInterval = 24 * time.Hour
	unusedAge    = 5 * trimInterval
)

// Entering here works in any binary that links this package, and comes before the start-up work of the libraries.
func init() {
	if len(os.Args) < 3 || os.Args[1] != entryPoint {
		return
	}
	if err := layers(os.Args[2:]).serve(os.Stdin, os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, "gateloop: Go's build cache:", err)
		syscall.Exit(1)
	}
	syscall.Exit(0)
}

// Program returns the value of GOCACHEPROG for a cache of these folders.
func Program(folders ...string) (string, error) {
	self, err := os.Executable()
	words := append([]string{self, entryPoint}, folders...)
	for i, word := range words {
		quote := "'" // the go command knows no escapes
		if strings.Contains(word, quote) {
			quote = `"`
		}
		words[i] = quote + word + quote
	}
	return strings.Join(words, " "), err
}

// Trim deletes what has long been unused from a layer that no go command takes for its own.
func Trim(dir string) {
	olderThan := func(age time.Duration, file string) bool {
		info, err := os.Stat(file)
		return err != nil || time.Since(info.ModTime()) > age
	}
	mark := filepath.Join(dir, "trimmed")
	if !olderThan(trimInterval, mark) || os.WriteFile(mark, []byte("\n"), 0o600) != nil {
		return
	}
	names, _ := fs.Glob(os.DirFS(dir), "*/*")
	for _, name := range names {
		if file := filepath.Join(dir, name); olderThan(unusedAge, file) {
			_ = os.Remove(file)
		}
	}
}

type request struct {
	ID                 int64
	Command            string
	ActionID, OutputID []byte
	BodySize           int64
}

type response struct {
	ID            int64
	Err           string   `json:",omitempty"`
	KnownCommands []string `json:",omitempty"`
	Miss          bool     `json:",omitempty"`
	OutputID      []byte   `json:",omitempty"`
	Size          int64    `json:",omitempty"`
	// Time is when the entry was made.
	Time     time.Time `json:",omitzero"`
	DiskPath string    `json:",omitempty"`
}

type layers []string

// serve answers requests until there are no more.
func (l layers) serve(requests io.Reader, responses io.Writer) error {
	in, out := bufio.NewReaderSize(requests, 64<<10), json.NewEncoder(responses)
	res := response{KnownCommands: []string{"get", "put"}}
	for {
		if err := out.Encode(res); err != nil {
			return err
		}
		line, err := nextLine(in)
		if errors.Is(err, io.EOF) {
			return nil
		}
		var req request
		if err := errors.Join(err, json.Unmarshal(line, &req)); err != nil {
			return err
		}
		switch {
		case req.Command == "get" && len(req.ActionID) == idSize:
			for _, dir := range l {
				if res = get(dir, req.ActionID); !res.Miss {
					break
				}
			}
		case req.Command == "put" && len(req.ActionID) == idSize && len(req.OutputID) == idSize:
			if res, err = l.put(req, in); err != nil {
				return err
			}
		default:
			return fmt.Errorf("unknown request %.100q", line)
		}
		res.ID = req.ID
	}
}

func nextLine(in *bufio.Reader) ([]byte, error) {
	for {
		if line, err := in.ReadSlice('\n'); err != nil || len(line) > 1 {
			return line, err
		}
	}
}

// An action's file ends in "-a", and names an output. That one's file ends in "-d".
func fileOf(dir string, id []byte, suffix string) string {
	return filepath.Join(dir, fmt.Sprintf("%02x/%x%s", id[0], id, suffix))
}

func get(dir string, action []byte) response {
	var res response
	var made int64
	file := fileOf(dir, action, "-a")
	entry, _ := os.ReadFile(file)
	if _, err := fmt.Sscanf(string(entry), "v1 %x %x %d %d\n", new([]byte), &res.OutputID, &res.Size, &made); err != nil {
		return response{Miss: true}
	}
	res.Time, res.DiskPath = time.Unix(0, made), fileOf(dir, res.OutputID, "-d")
	info, err := os.Stat(res.DiskPath)
	if err != nil || !info.Mode().IsRegular() || info.Size() != res.Size {
		return response{Miss: true}
	}
	if now := time.Now(); now.Sub(info.ModTime()) > useInterval {
		_, _ = os.Chtimes(file, now, now), os.Chtimes(res.DiskPath, now, now)
	}
	return res
}

// put stores the body that follows req: a line with its base64 in quotes.
// A failure to store goes into the response. An error means that the requests cannot be followed any further.
func (l layers) put(req request, in *bufio.Reader) (response, error) {
	encoded := &io.LimitedReader{R: in, N: (req.BodySize + 2) / 3 * 4}
	if req.BodySize > 0 {
		if _, err := in.ReadSlice('"'); err != nil {
			return response{}, err
		}
	}
	res := response{DiskPath: fileOf(l[0], req.OutputID, "-d")}
	err := write(res.DiskPath, base64.NewDecoder(base64.StdEncoding, encoded), req.BodySize)
	if err == nil {
		entry := fmt.Sprintf("v1 %x %x %20d %20d\n", req.ActionID, req.OutputID, req.BodySize, time.Now().UnixNano())
		err = write(fileOf(l[0], req.ActionID, "-a"), strings.NewReader(entry), int64(len(entry)))
	}
	if err != nil {
		res = response{Err: err.Error()}
	}
	if req.BodySize <= 0 {
		return res, nil
	}
	_, err = in.Discard(int(encoded.N) + len(`"`))
	return res, err
}

// write makes file appear whole or not at all, since other go commands may be reading it.
func write(file string, content io.Reader, size int64) error {
	if err := os.MkdirAll(filepath.Dir(file), 0o777); err != nil {
		return err
	}
	// The go command clears away a name with this ending, if we are killed.
	temp, err := os.OpenFile(fmt.Sprintf("%s.%d.%d-d", file, os.Getpid(), time.Now().UnixNano()), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	_, err = io.CopyN(temp, content, size)
	if err = errors.Join(err, temp.Close()); err == nil {
		err = os.Rename(temp.Name(), file)
	}
	if err != nil {
		_ = os.Remove(temp.Name())
	}
	return err
}
