package deps

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"gateloop/executor/proc"
)

// confine decides where programs in the tree may write.
func (e *Env) confine(context.Context) error {
	write := []string{e.req.Dir, e.slot.temp}
	var err error
	allow := func(dir string) string {
		write, err = append(write, dir), errors.Join(err, os.MkdirAll(dir, 0o700))
		return dir
	}
	for _, name := range []string{"TMPDIR", "TMP", "TEMP"} { // Turbo hands its tasks only the last two
		e.set(name, e.slot.temp)
	}

	caches, cacheErr := e.provideCaches()
	write, err = append(write, caches...), errors.Join(err, cacheErr)
	for _, p := range e.req.AllowWrite {
		if rest, ok := strings.CutPrefix(p+"/", "~/"); ok {
			p = home(rest)
		} else if !filepath.IsAbs(p) {
			p = filepath.Join(e.found.root, p)
		}
		if write = append(write, p); !exists(p) {
			allow(p)
		}
	}
	if !e.req.Unconfined {
		e.Policy = proc.NewPolicy(e.found.root, write...)
	}
	return err
}

// ExplainDenial returns the config line that would allow the writes that output says were denied, or "".
func (e *Env) ExplainDenial(output string) string {
	if _, err := proc.Confinement(); err != nil {
		return ""
	}
	denied := proc.ExplainDenial(output, e.Policy)
	if len(denied) == 0 {
		return ""
	}
	list, _ := json.Marshal(denied)
	return fmt.Sprintf("A write outside the tree was denied. If it is needed, add to gateloop.json: \"allow_write\": %s", list)
}

func home(p string) string {
	dir, _ := os.UserHomeDir()
	return filepath.Join(dir, p)
}

func envOr(name, fallback string) string {
	if value := os.Getenv(name); value != "" {
		return value
	}
	return fallback
}
