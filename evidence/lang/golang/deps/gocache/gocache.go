// Package gocache is a build cache for the go command, in layers: it reads them all, and writes only the first.
// They are folders in the go command's own format, so one can be the user's cache.
//
// The go command starts it through GOCACHEPROG, as a copy of our own binary. `go doc cmd/go/internal/cacheprog` has the protocol.
package gocache

import (
	"bufio"
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"syscall"
	"time"

	"github.com/rogpeppe/go-internal/cache"
)

const entryPoint = "serve-go-build-cache"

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
	if layer, err := cache.Open(dir); err == nil {
		_ = layer.Trim()
	}
}

type request struct {
	ID       int64
	Command  string
	ActionID []byte
	BodySize int64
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
	var readable []*cache.Cache
	first, unwritable := cache.Open(l[0])
	if unwritable == nil {
		readable = append(readable, first)
	}
	for _, dir := range l[1:] {
		if layer, err := cache.Open(dir); err == nil {
			readable = append(readable, layer)
		}
	}
	in, out := bufio.NewReaderSize(requests, 64<<10), json.NewEncoder(responses)
	res := response{KnownCommands: []string{"get", "put"}}
	for out.Encode(res) == nil {
		line, err := nextLine(in)
		if errors.Is(err, io.EOF) {
			break
		}
		var req request
		if err = errors.Join(err, json.Unmarshal(line, &req)); err != nil || len(req.ActionID) != cache.HashSize {
			return fmt.Errorf("unknown request %.100q", line)
		}
		var body []byte
		if req.BodySize > 0 { // it follows as a line of base64, in quotes
			line, _ = nextLine(in)
			if body, err = base64.StdEncoding.AppendDecode(nil, bytes.Trim(line, "\"\n")); err != nil || int64(len(body)) != req.BodySize {
				return errors.New("a file was cut short")
			}
		}
		action, failure := cache.ActionID(req.ActionID), unwritable
		if req.Command == "put" && failure == nil {
			failure = first.PutBytes(action, body)
		}
		if res = get(readable, action); req.Command == "put" && failure != nil {
			res = response{Err: failure.Error()}
		}
		res.ID = req.ID
	}
	return nil
}

func nextLine(in *bufio.Reader) ([]byte, error) {
	for {
		if line, err := in.ReadBytes('\n'); err != nil || len(line) > 1 {
			return line, err
		}
	}
}

func get(layers []*cache.Cache, action cache.ActionID) response {
	for _, layer := range layers {
		if file, entry, err := layer.GetFile(action); err == nil {
			return response{OutputID: entry.OutputID[:], Size: entry.Size, Time: entry.Time, DiskPath: file}
		}
	}
	return response{Miss: true}
}
