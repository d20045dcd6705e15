package deps

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"gateloop/evidence/deps/toolchain"
	"gateloop/evidence/lang/registry"
	"gateloop/executor/proc"
	"gateloop/internal/fspath"
)

// confine decides where programs in the tree may write.
func (e *Env) confine(context.Context) (err error) {
	if !e.req.Unconfined {
		e.Policy = proc.NewPolicy(e.Root, e.req.Env, e.Dir, fspath.Resolve(e.Temp))
	}
	for _, hidden := range e.req.Hide {
		if _, holdsTree := fspath.Inside(e.Dir, hidden); !holdsTree {
			e.Policy = e.Policy.Hiding(hidden)
		}
	}
	if isPrivate(e.req.Repo) { // what it left in a shared folder, the author could read
		e.Policy = e.Policy.WithoutSharedTemp()
	}
	e.SetAll("TMPDIR=$temp", "TMP=$temp", "TEMP=$temp") // some task runners hand on only the last two
	for _, p := range e.req.AllowWrite {
		if rest, ok := strings.CutPrefix(p+"/", "~/"); ok {
			p = e.Home(rest)
		} else if !filepath.IsAbs(p) {
			p = filepath.Join(e.Root, p)
		}
		if e.Policy = e.Policy.With(p); !toolchain.Exists(p) {
			err = errors.Join(err, os.MkdirAll(p, 0o700))
		}
	}
	return err
}

// provideCaches points the tree's tools at their caches.
// Nothing that an agent or a check on a change writes there reaches a later check, or the user's own builds.
func (e *Env) provideCaches(context.Context) error {
	if err := e.slot.restoreCaches(); err != nil {
		return err
	}
	e.slot.onBase = e.OnBase
	err := e.Allow(e.Caches, e.Downloads())
	for _, tools := range registry.Toolchains {
		e.SetAll(tools.Variables...)
		if err = errors.Join(err, e.useOwnDownloads(tools.Downloads)); tools.Caches != nil {
			err = errors.Join(err, tools.Caches(&e.Tree))
		}
	}
	return err
}

// ExplainDenial returns the remedy for what output says that confinement denied, or "".
func (e *Env) ExplainDenial(output string) string {
	if _, err := proc.Confinement(); err != nil {
		return ""
	}
	if proc.NestedSandbox(output) {
		return "A program could not start its own sandbox inside Gateloop's. Turn its own off, as with --disable-sandbox or --no-sandbox."
	}
	denied := proc.ExplainDenial(output, e.Policy)
	if len(denied) == 0 {
		return ""
	}
	list, _ := json.Marshal(denied)
	return fmt.Sprintf("A write outside the tree was denied. If it is needed, add to gateloop.json: \"allow_write\": %s", list)
}
