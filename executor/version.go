package executor

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"sync"
	"syscall"
	"time"

	"gateloop/executor/proc"
	"gateloop/trace"
)

// Info describes an installed agent CLI.
type Info struct {
	Name string `json:"name"`
	Path string `json:"path"`
	// Version is empty if the program would not say.
	Version string `json:"version"`
}

// Installed lists the agent CLIs on PATH.
func Installed(ctx context.Context) []Info {
	var infos []Info
	for _, p := range presets {
		if path := p.find(nil); path != "" {
			infos = append(infos, Info{Name: p.name, Path: path})
		}
	}
	var wg sync.WaitGroup
	for i := range infos {
		wg.Go(func() { infos[i].Version = askVersion(ctx, infos[i].Path, nil) })
	}
	wg.Wait()
	return infos
}

func askVersion(ctx context.Context, program string, env []string) string {
	// An empty folder keeps a project's config out of it.
	dir, err := os.MkdirTemp("", "gateloop-version-")
	if err != nil {
		return ""
	}
	defer os.RemoveAll(dir)
	output := proc.NewTail(4 << 10)
	result, err := proc.Run(ctx, proc.Spec{Argv: []string{program, "--version"}, Dir: dir, Env: env, Stdout: output, Timeout: time.Minute})
	if err != nil || result.ExitCode != 0 {
		return ""
	}
	return regexp.MustCompile(`\d+\.\d+[\w.+-]*`).FindString(output.String())
}

// cachedVersion asks each binary only once: OpenCode takes a second to answer.
func cachedVersion(ctx context.Context, program string, env []string) string {
	file := versionFile(program)
	if data, err := os.ReadFile(file); err == nil {
		return string(data)
	}
	version := askVersion(ctx, program, env)
	if file != "" && version != "" {
		_ = trace.WriteFile(file, []byte(version)) // the next run can ask again
	}
	return version
}

// forgetVersion is for a program that may be a version manager's shim, which an upgrade leaves as it was.
func forgetVersion(program string) { _ = os.Remove(versionFile(program)) }

// versionFile returns the cache entry for the file that program is now, or "".
func versionFile(program string) string {
	cache, err := trace.CacheDir()
	if err != nil {
		return ""
	}
	info, err := os.Stat(program)
	if err != nil {
		return ""
	}
	identity := fmt.Appendln(nil, program, info.Sys().(*syscall.Stat_t).Ino, info.Size(), info.ModTime().UnixNano())
	return filepath.Join(cache, "versions", fmt.Sprintf("%.12x", sha256.Sum256(identity)))
}
