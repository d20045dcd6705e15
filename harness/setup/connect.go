package setup

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"gateloop/checkpoint"
	"gateloop/harness/config"
	"gateloop/harness/setup/initfiles"
	"gateloop/internal/jsonc"
	"gateloop/trace"
)

// Connection is what [Connect] did for one agent.
type Connection struct {
	Agent string `json:"agent"`
	// Changed and Unchanged are the agent's config files, from the repository's root.
	Changed   []string `json:"changed"`
	Unchanged []string `json:"unchanged"`
	// Next says what is left for the user to do.
	Next string `json:"next"`
}

// Connect adds the MCP server and the hook to the project config of each agent. It only inserts text, and only what is missing.
// If one file cannot be edited, none is.
func Connect(ctx context.Context, dir string, names []string) ([]Connection, error) {
	repo, err := checkpoint.Open(ctx, dir)
	if err != nil {
		return nil, err
	}
	defer repo.Close()
	cfg, err := config.Load(repo.Root)
	if err != nil {
		return nil, err
	}
	var done []Connection
	edited := map[string][]byte{}
	for _, name := range names {
		i := slices.IndexFunc(initfiles.Hosts, func(h initfiles.Host) bool { return strings.EqualFold(h.Name, name) })
		if i < 0 {
			return nil, fmt.Errorf("--for: there is no agent %q; name one of %s", name, strings.Join(initfiles.HostNames(), ", "))
		}
		c := Connection{Agent: initfiles.Hosts[i].Name, Changed: []string{}, Unchanged: []string{}, Next: initfiles.Hosts[i].Next}
		for _, f := range initfiles.Hosts[i].Files {
			name := f.NameIn(repo.Root)
			path, before, err := readInside(repo.Root, name)
			if err != nil {
				return nil, err
			}
			if pending, ok := edited[path]; ok { // two agents share the file through a link
				before = pending
			}
			after, err := f.Edit(name, before, cfg.PassEnv)
			switch {
			case err != nil:
				return nil, fmt.Errorf("%w; nothing was written", err)
			case bytes.Equal(before, after):
				c.Unchanged = append(c.Unchanged, name)
			default:
				c.Changed, edited[path] = append(c.Changed, name), after
			}
		}
		done = append(done, c)
	}
	for path, data := range edited {
		if err := rewrite(path, data); err != nil {
			return nil, err
		}
	}
	return done, nil
}

// readInside returns the real path of a file under root, and its content if it exists. It refuses a link that leads out.
func readInside(root, name string) (path string, data []byte, err error) {
	path = root
	for part := range strings.SplitSeq(name, "/") {
		path = filepath.Join(path, part)
		if _, err := os.Readlink(path); err != nil {
			continue
		}
		if path, err = filepath.EvalSymlinks(path); err != nil || !strings.HasPrefix(path, root+string(filepath.Separator)) {
			return "", nil, fmt.Errorf("%s is behind a link to nothing in the repository; put a file in its place, or add Gateloop to it yourself", name)
		}
	}
	if data, err = jsonc.ReadFile(path); errors.Is(err, fs.ErrNotExist) {
		return path, nil, nil
	}
	return path, data, err
}

// rewrite replaces a file of the user's in one step, and keeps its permissions.
func rewrite(path string, data []byte) error {
	mode := fs.FileMode(0o644)
	if info, err := os.Stat(path); err == nil {
		mode = info.Mode().Perm()
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	if err := trace.WriteFile(path, data); err != nil {
		return err
	}
	return os.Chmod(path, mode)
}
