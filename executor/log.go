package executor

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"hash"
	"io"

	"gateloop/executor/proc"
	"gateloop/internal/secret"
)

const (
	maxLiveLog = 2 << 20   // passed on as it comes
	maxLateLog = 512 << 10 // of all that follows, passed on at the end
	maxHeld    = 1 << 20   // waiting for the end of a line or of a key
)

// A log hashes one stream of a CLI, and passes on its start and its end, masked.
type log struct {
	out  io.Writer
	mask *secret.Masker
	hash hash.Hash
	size int64
	tail *proc.Tail // unmasked
	// also, if set, gets all that is written, unmasked.
	also func([]byte)

	held   []byte // a secret is only found in whole lines
	passed int
	late   *proc.Tail // nil while the log is live
}

func newLog(out io.Writer, mask *secret.Masker) *log {
	return &log{out: out, mask: mask, hash: sha256.New(), tail: proc.NewTail(32 << 10)}
}

// Write never fails: a log that cannot be written is no reason to lose the agent's work.
func (l *log) Write(p []byte) (int, error) {
	l.hash.Write(p)
	l.size += int64(len(p))
	_, _ = l.tail.Write(p)
	if l.also != nil {
		l.also(p)
	}
	if l.out == nil {
		return len(p), nil
	}
	if l.late != nil {
		return l.late.Write(p)
	}
	l.held = append(l.held, p...)
	if ready := maskable(l.held); ready > 0 && l.passed+ready <= maxLiveLog {
		l.pass(l.held[:ready])
		l.held = l.held[:copy(l.held, l.held[ready:])]
	}
	if len(l.held) > maxHeld {
		l.late = proc.NewTail(maxLateLog)
		_, _ = l.late.Write(l.held)
		l.held = nil
	}
	return len(p), nil
}

// maskable returns how much of b is whole lines that leave no private key open.
func maskable(b []byte) int {
	b = b[:bytes.LastIndexByte(b, '\n')+1]
	if begin := bytes.LastIndex(b, []byte("-----BEGIN")); begin >= 0 && len(b)-begin < maskMargin && !bytes.Contains(b[begin:], []byte("-----END")) {
		return maskable(b[:begin])
	}
	return len(b)
}

func (l *log) pass(b []byte) {
	l.passed += len(b)
	_, _ = l.out.Write(l.mask.Bytes(b))
}

func (l *log) close() {
	if l.late != nil {
		l.pass([]byte(l.late.String()))
	} else if len(l.held) > 0 {
		l.pass(l.held)
	}
}

func (l *log) sum() string { return hex.EncodeToString(l.hash.Sum(nil)) }
