package audit

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"gateloop/harness/record"
	"gateloop/harness/runs"
	"gateloop/trace"
)

// locate returns the runs/ID folder that the request names. An id in the repository comes before a path of the same name.
func locate(ctx context.Context, req Request) (string, error) {
	store, rec, err := runs.Find(ctx, req.Repo, req.Name)
	if err == nil {
		if rec.Earlier == 0 && store.Live(rec.ID) {
			return "", fmt.Errorf("run %s %w; audit it when it has ended", rec.ID, trace.ErrLive)
		}
		return rec.Run(), nil
	}
	info, statErr := os.Stat(req.Name)
	if statErr != nil {
		if strings.ContainsRune(req.Name, filepath.Separator) {
			return "", statErr
		}
		return "", err
	}
	dir, err := filepath.Abs(req.Name)
	if err != nil {
		return "", err
	}
	if !info.IsDir() {
		dir = filepath.Dir(dir)
	}
	if parent := filepath.Dir(dir); filepath.Base(parent) == "orchestrator" {
		dir = trace.Record{Dir: filepath.Dir(parent), ID: filepath.Base(dir)}.Run()
	}
	for _, name := range []string{record.AttestationName, "state.json"} {
		if _, err := os.Stat(filepath.Join(dir, name)); err == nil {
			return dir, nil
		}
	}
	for _, store := range []trace.Store{{Dir: dir}, trace.NewStore(dir)} {
		if records, _ := store.Records(false); len(records) == 1 {
			return records[0].Run(), nil
		} else if len(records) > 1 {
			return "", fmt.Errorf("%s holds %d runs; name one, such as %s", req.Name, len(records), records[0].Run())
		}
	}
	return "", fmt.Errorf("%s holds no record; name a copy of %s, or of a run's folder in it", req.Name, trace.ContextDir)
}
