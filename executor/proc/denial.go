package proc

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
)

const (
	maxDenials     = 8    // folders that are reported
	maxDenialPaths = 256  // different paths that are looked at
	maxDenialLine  = 4096 // bytes of a line that are read
)

// denialPatterns match the words for a refused write, and a quoted or bare absolute path.
var denialPatterns = sync.OnceValues(func() (denial, path *regexp.Regexp) {
	return regexp.MustCompile(`(?i)permission denied|operation not permitted|EACCES|EPERM|AccessDenied|PermissionDenied`),
		regexp.MustCompile("['\"`‘“](/[^'\"`’”]+)['\"`’”]|(?:^|[\\s=(\\[])(/[^\\s:'\"`,;()\\[\\]]+)")
})

// ExplainDenial returns the folders that a failed write in output names and that p does not allow:
// what "allow_write" in the config would have to list. A file that lies directly in the home folder
// is named itself, because allowing that folder would allow nearly everything.
// Nothing is returned that would expose the repository or the cache: those writes are meant to fail.
func ExplainDenial(output string, p *Policy) []string {
	named, a := p.denied(output)
	var folders []string
	for _, path := range named {
		if withinAny(path, a.Write) || a.hides(path) || withinAny(path, []string{"/proc", "/sys"}) {
			continue
		}
		if folder := p.folderToAllow(path); folder != "" && !p.exposes(folder) && !withinAny(folder, folders) {
			folders = append(slices.DeleteFunc(folders, func(f string) bool { return within(f, folder) }), folder)
		}
	}
	slices.Sort(folders)
	return folders[:min(len(folders), maxDenials)]
}

// DeniedInRepository returns the first failed write in output that p refused because it lies in the user's checkout,
// relative to that, or "".
func DeniedInRepository(output string, p *Policy) string {
	named, a := p.denied(output)
	for _, path := range named {
		if p.repository != "" && within(path, p.repository) && !withinAny(path, a.Write) {
			inside, _ := filepath.Rel(p.repository, path)
			return inside
		}
	}
	return ""
}

// denied returns the real paths that output complains of and, if there are any, what p allows. A nil policy has denied nothing.
func (p *Policy) denied(output string) (paths []string, a access) {
	for _, path := range deniedPaths(output) {
		paths = append(paths, realPath(path))
	}
	if p == nil || paths == nil {
		return nil, a
	}
	return paths, p.access()
}

// deniedPaths finds the path that each complaint in output is about.
func deniedPaths(output string) (paths []string) {
	previous := ""
	for line := range strings.Lines(output) {
		line = strings.TrimSpace(line[:min(len(line), maxDenialLine)])
		if line == "" || line == "Caused by:" {
			continue
		}
		// The first test spares most lines the pattern.
		if lower := strings.ToLower(line); strings.Contains(lower, "perm") || strings.Contains(lower, "acces") {
			if path := deniedPath(line, previous); path != "" && !slices.Contains(paths, path) {
				if paths = append(paths, path); len(paths) == maxDenialPaths {
					break
				}
			}
		}
		previous = line
	}
	return paths
}

func deniedPath(line, previous string) string {
	denial, pathPattern := denialPatterns()
	if !denial.MatchString(line) {
		return ""
	}
	// Rust programs give the cause on a line of its own, after the one with the path.
	if strings.Contains(line, "(os error ") && !strings.Contains(line, "/") {
		line = previous
	}
	// The last path is the target: programs and sources come first.
	matches := pathPattern.FindAllStringSubmatchIndex(line, -1)
	if len(matches) == 0 {
		return ""
	}
	m := matches[len(matches)-1]
	if m[2] >= 0 {
		return strings.TrimSuffix(line[m[2]:m[3]], `\`) // a quote may be escaped, as in JSON
	}
	start, end := m[4], m[5]
	// Between a word and ": permission denied", a bare path may hold spaces.
	if cause := denial.FindStringIndex(line[end:]); cause != nil {
		between := line[end : end+cause[0]]
		if rest, ok := strings.CutSuffix(between, ": "); ok && !strings.Contains(rest, ":") {
			return line[start : end+len(rest)]
		}
		if start == 0 && strings.HasPrefix(between, ":") && strings.Count(between, ":") > 1 {
			return "" // "/bin/sh: 1: cannot create x: Permission denied" names only who complains
		}
	}
	return strings.TrimRight(line[start:end], ".")
}

// broadInHome are the folders in the user's home that all programs share.
var broadInHome = []string{
	"", ".cache", ".config", ".local", ".local/share", ".local/state",
	"Library", "Library/Application Support", "Library/Caches", "Library/Logs", "Library/Preferences",
}

// folderToAllow picks the narrowest folder that lets path be written.
func (p *Policy) folderToAllow(path string) string {
	broad := []string{"/", "/dev"}
	if home, err := os.UserHomeDir(); err == nil {
		for _, dir := range broadInHome {
			broad = append(broad, realPath(filepath.Join(home, dir)))
		}
	}
	if cache, err := os.UserCacheDir(); err == nil {
		broad = append(broad, realPath(cache))
	}
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		if slices.Contains(broad, path) {
			return ""
		}
		return path
	}
	if parent := filepath.Dir(path); !slices.Contains(broad, parent) && !p.exposes(parent) {
		return parent
	}
	return path
}
