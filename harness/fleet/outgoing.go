package fleet

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"gateloop/checkpoint/remote"
	"gateloop/gates"
	"gateloop/harness/record"
	"gateloop/internal/secret"
	"gateloop/trace"
	"gateloop/trace/chain"
)

// noticeFile is a result's only file where none of the record may leave the worker.
const noticeFile = "withheld.txt"

// Why a file stays with the worker.
const (
	holdsSecret  = "holds a secret"
	mayHold      = "may hold the secret that the gate found"
	unsearchable = "cannot be searched for secrets"
	tooLarge     = "is too large"
	notForGit    = "git cannot carry it"
)

// outgoing chooses what of a task's records may go to the remote.
type outgoing struct {
	store  trace.Store
	remote remote.Remote
	mask   *secret.Masker
	// kept is where the records move, whole, if any part is withheld. place says so to a person on another machine.
	kept  trace.Store
	place string

	// judged has the digest of each patch that the gate saw, and whether it found a secret there.
	judged map[string]bool
	// found is set if it ever did, and secrets has their text.
	found   bool
	secrets [][]byte
	size    int64
}

// pack returns the files to push, by their paths under .agent-context. A record that lacks any says so, and is sealed anew.
func (o *outgoing) pack(ctx context.Context, sum *record.Summary) (map[string][]byte, error) {
	ids := []string{sum.TaskID}
	for _, attempt := range sum.Attempts {
		ids = append(ids, attempt.ID)
	}
	o.judged = map[string]bool{}
	sums := map[string]*record.Summary{}
	for _, id := range ids {
		var err error
		if sums[id], err = record.Load(o.store, o.store.Record(id)); err != nil {
			return nil, err
		}
		if !ended(sums[id]) { // an attempt that failed, as the chosen one's notes say
			delete(sums, id)
		} else if err := o.learn(sums[id]); err != nil {
			return nil, err
		}
	}
	files := map[string][]byte{}
	for _, id := range slices.Sorted(maps.Keys(sums)) {
		withheld, err := o.addFiles(ctx, o.store.Record(id), files)
		if err != nil {
			return nil, err
		}
		if at := slices.IndexFunc(withheld, func(f record.WithheldFile) bool { return essential(f.Path) }); at >= 0 {
			notice := fmt.Sprintf("the run ended as %s, and its whole record was withheld, as %s %s; it is at %s",
				sum.Outcome(), withheld[at].Path, withheld[at].Reason, o.place)
			return map[string][]byte{noticeFile: []byte(notice)}, o.keep()
		}
		if len(withheld) > 0 {
			sums[id].Withheld = &record.Withheld{Place: o.place, Files: withheld}
		}
	}
	return files, o.reseal(sums, files)
}

// learn notes which of a run's patches the gate found a secret in, and the secrets' text.
func (o *outgoing) learn(sum *record.Summary) error {
	rec := o.store.Record(sum.TaskID)
	if err := record.Intact(rec); err != nil {
		return err
	}
	for _, it := range sum.Iterations {
		var file record.FindingsFile
		patch, err := os.ReadFile(rec.Iteration(it.Iteration, "diff.patch"))
		if err := errors.Join(err, trace.ReadJSON(rec.Iteration(it.Iteration, "guard.findings.json"), &file)); err != nil {
			return err
		}
		digest, found := chain.Digest(patch), slices.ContainsFunc(file.Findings, gates.Finding.Secret)
		if o.judged[digest] = o.judged[digest] || found; found {
			o.found, o.secrets = true, append(o.secrets, o.secretsIn(added(patch))...)
		}
	}
	return nil
}

// secretsIn returns the words that masking takes out of a text. Away from the name that gave one away, no rule would know it.
func (o *outgoing) secretsIn(content []byte) (secrets [][]byte) {
	const shortest = 8
	words := func(line []byte) [][]byte {
		return bytes.FieldsFunc(line, func(r rune) bool { return r <= ' ' || strings.ContainsRune("\"'`=:,;()[]{}<>\\@", r) })
	}
	masked := bytes.Split(o.mask.Bytes(content), []byte("\n"))
	for i, line := range bytes.Split(content, []byte("\n")) {
		if bytes.Equal(line, masked[i]) {
			continue
		}
		for _, word := range words(line) {
			if len(word) >= shortest && !bytes.Contains(masked[i], word) && !bytes.Contains(word, []byte("-----")) {
				secrets = append(secrets, word)
			}
		}
	}
	return secrets
}

// added returns the lines that a patch adds.
func added(patch []byte) (lines []byte) {
	for line := range bytes.Lines(patch) {
		if line[0] == '+' {
			lines = append(lines, line[1:]...)
		}
	}
	return lines
}

// addFiles adds to files what of a record may be sent, and returns the rest.
func (o *outgoing) addFiles(ctx context.Context, rec trace.Record, files map[string][]byte) (withheld []record.WithheldFile, err error) {
	digests, err := record.Digests(rec, rec.Run())
	if err != nil {
		return nil, err
	}
	digests[path.Join("runs", rec.ID, record.AttestationName)] = ""
	// What the verdict needs, and then the patches, have the first claim on the room.
	rank := func(name string) int {
		return slices.Index([]bool{essential(name), path.Ext(name) == ".patch", true}, true)
	}
	for _, name := range slices.SortedFunc(maps.Keys(digests), func(a, b string) int { return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(a, b)) }) {
		if data, reason := o.read(ctx, name); reason != "" {
			withheld = append(withheld, record.WithheldFile{Path: o.mask.String(name), Reason: reason})
		} else {
			files[name], o.size = data, o.size+int64(len(data))
		}
	}
	return withheld, ctx.Err()
}

// read returns a file, or the reason for which it cannot be sent.
func (o *outgoing) read(ctx context.Context, name string) (data []byte, reason string) {
	file := filepath.Join(o.store.Dir, name)
	info, err := os.Lstat(file)
	switch {
	case err != nil || !info.Mode().IsRegular() || !plainPath(name):
		return nil, notForGit
	case info.Size() > maxFile || o.size+info.Size() > maxRecord-maxFile: // which leaves room for sealing anew
		return nil, tooLarge
	}
	if data, err = os.ReadFile(file); err != nil {
		return nil, notForGit
	}
	return data, o.whyWithheld(ctx, name, data)
}

func (o *outgoing) whyWithheld(ctx context.Context, name string, data []byte) string {
	found, judged := o.judged[chain.Digest(data)]
	isPatch, isBundle := path.Ext(name) == ".patch", path.Ext(name) == ".bundle"
	switch {
	case len(data) == 0:
		return ""
	case found || slices.ContainsFunc(o.secrets, func(s []byte) bool { return bytes.Contains(data, s) }):
		return holdsSecret
	case essential(name): // masked when it was written, but for the config, which the worker was given
		return ""
	case judged:
		// The gate knows the rules, and which secrets the repository had already. It does not know the worker's variables.
		if lines := added(data); !bytes.Equal(o.mask.Bytes(lines), (*secret.Masker)(nil).Bytes(lines)) {
			return holdsSecret
		}
		return ""
	case o.found && (isPatch || isBundle):
		return mayHold
	case isBundle:
		var err error
		if data, err = o.remote.Inflate(ctx, data, maxRecord); err != nil {
			return unsearchable
		}
	case bytes.IndexByte(data, 0) >= 0 && !strings.HasSuffix(name, ".log"), isPatch && bytes.Contains(data, []byte("\nGIT binary patch\n")):
		return unsearchable
	case isPatch:
		data = added(data)
	}
	if !bytes.Equal(o.mask.Bytes(data), data) {
		return holdsSecret
	}
	return ""
}

// essential reports whether a record is no use without this file: it says what the verdict is, or an audit recomputes that from it.
func essential(name string) bool {
	switch parts := strings.Split(name, "/"); {
	case len(parts) == 3 && parts[0] == "orchestrator":
		return parts[2] == "orchestrator.json" || parts[2] == "orchestrator.md"
	case len(parts) == 3 && parts[0] == "runs":
		return parts[2] == "state.json" || parts[2] == record.AttestationName
	case len(parts) == 5 && parts[0] == "runs" && parts[2] == "iterations":
		return slices.Contains([]string{
			"decision.json", "guard.findings.json", "guard.gates.json", "iteration.json", "policy.json", "verify.json", "loop.json", "evidence.json",
		}, parts[4])
	}
	return false
}

// reseal keeps the whole records, if any has something withheld, and puts in files the pages and the seal that say so.
func (o *outgoing) reseal(sums map[string]*record.Summary, files map[string][]byte) error {
	maps.DeleteFunc(sums, func(_ string, sum *record.Summary) bool { return sum.Withheld == nil })
	if len(sums) == 0 {
		return nil
	}
	if err := errors.Join(o.keep(), writeAll(o.store.Dir, files)); err != nil {
		return err
	}
	for id, sum := range sums {
		err := sum.Seal(o.store.Record(id))
		for _, name := range []string{"runs/%s/" + record.AttestationName, "orchestrator/%s/orchestrator.json", "orchestrator/%s/orchestrator.md"} {
			if name = fmt.Sprintf(name, id); err == nil {
				files[name], err = os.ReadFile(filepath.Join(o.store.Dir, name))
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// keep moves the records out of the clone, once.
func (o *outgoing) keep() error {
	if _, err := os.Stat(o.kept.Dir); err == nil {
		return nil
	}
	return trace.Move(o.store.Dir, o.kept.Dir)
}

func writeAll(dir string, files map[string][]byte) error {
	for name, data := range files {
		if err := trace.WriteFile(filepath.Join(dir, name), data); err != nil {
			return err
		}
	}
	return nil
}
