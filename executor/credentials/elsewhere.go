package credentials

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"gateloop/internal/fspath"
	"gateloop/internal/text"
)

// maxFollowed bounds the folders and settings that are read for one store, the nearest first. A browser's profile has thousands.
const maxFollowed = 100

// partsElsewhere returns what belongs to a store but lies outside it: where its links lead, and the keys that its settings name.
func (o Options) partsElsewhere(store Credential) (parts Set) {
	part := Credential{Use: store.Use, Store: store.Path}
	queue := []string{store.Path}
	add := func(c Credential) {
		if !isIn(c.Path, store.Path) && !slices.ContainsFunc(parts, func(known Credential) bool { return isIn(c.Path, known.Path) }) {
			parts, queue = append(parts, c), append(queue, c.Path)
		}
	}
	for i := 0; i < min(len(queue), maxFollowed); i++ {
		for _, key := range o.keysNamedIn(ReadSettings(queue[i]), filepath.Dir(queue[i]), part) {
			add(key)
		}
		entries, _ := fs.ReadDir(os.DirFS(queue[i]+"/."), ".") // which does not wait on a pipe
		for _, entry := range entries {
			part.Path = filepath.Join(queue[i], entry.Name())
			switch isLink := entry.Type() == fs.ModeSymlink; {
			case isLink && !isSocket(part.Path) && o.canBelongToStore(part.Path):
				add(part)
			case entry.IsDir() || strings.Contains(strings.TrimPrefix(part.Path, store.Path), "conf"):
				queue = append(queue, part.Path)
			}
		}
	}
	return parts
}

// keySetting matches a setting that names a key's file or an agent's socket, or that includes more of SSH's settings.
var keySetting = sync.OnceValue(func() *regexp.Regexp {
	const names = `identity(?:file|agent)|key|(?:key|token|cookie|password|credentials?)[-_]?(?:file|path)|^[ \t]*include|store +--file|\bssh\b.* -i`
	return regexp.MustCompile(`(?im)(?:` + names + `)["']?[ \t=:]+\\?(?:"([^"\\\n]+)|'?([^\s"',\\]+))`)
})

// keysNamedIn returns a copy of like for each file that such a setting names. A relative path starts at dir.
func (o Options) keysNamedIn(settings, dir string, like Credential) (keys Set) {
	for _, m := range keySetting().FindAllStringSubmatch(settings, -1) {
		for _, like.Path = range o.pathsMeant(m[1]+m[2], dir) {
			if info, err := os.Stat(like.Path); err == nil && !info.IsDir() && o.canBelongToStore(like.Path) {
				keys = append(keys, like)
			}
		}
	}
	return keys
}

// pathsMeant returns the paths that a setting's value stands for. It may be a glob, and have variables or SSH's tokens.
func (o Options) pathsMeant(value, dir string) []string {
	value = os.Expand(value, func(name string) string { return cmp.Or(o.Env.Get(name), "$"+name) })
	value = strings.NewReplacer("%d", o.home(), "%h", "*", "%n", "*", "%r", "*", "%u", "*").Replace(value)
	if rest, inHome := strings.CutPrefix(value, "~/"); inHome {
		dir, value = o.home(), rest
	} else if filepath.IsAbs(value) {
		dir, value = "/", value[1:]
	}
	return o.matching(dir, value)
}

// canBelongToStore rules out what a store may lead to that others need: the project, programs, and the system's own files.
func (o Options) canBelongToStore(path string) bool {
	needed := append(filepath.SplitList(o.Env.Get("PATH")), o.Repo, cmp.Or(o.Env.Get("TMPDIR"), "/tmp"))
	holdsNeeded := slices.ContainsFunc(needed, func(dir string) bool { return filepath.IsAbs(dir) && isIn(dir, path) })
	isSystems := !isIn(path, o.home()) && text.HasAnyPrefix(fspath.Resolve(path), "/usr/", "/lib", "/opt/", "/etc/", "/private/etc/", "/proc/", "/System/")
	isProjects := o.Repo != "" && isIn(path, o.Repo)
	isNeeded := holdsNeeded || isSystems || isProjects
	return o.canHide(path) && !isNeeded && !isProgram(path)
}

// isProgram goes by the content too, since on some file systems every file is executable.
func isProgram(path string) bool {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() || info.Mode()&0o111 == 0 {
		return false
	}
	content := ReadSettings(path)
	return content == "" || strings.HasPrefix(content, "#!") || strings.Contains(content, "\x00")
}

func isSocket(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().Type() == fs.ModeSocket
}
