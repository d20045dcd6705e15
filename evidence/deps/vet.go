package deps

import (
	"os"
	"path/filepath"
	"slices"

	"gateloop/evidence/deps/origin"
	"gateloop/evidence/deps/toolchain"
	"gateloop/evidence/paths"
	"gateloop/executor/credentials"
	"gateloop/internal/text"
)

// This file keeps credentials out of what is copied unasked.

const (
	// maxGuessVetted is the size above which a file that is carried on a guess is taken for a build product, and is not read.
	maxGuessVetted = 256 << 10
	// maxVetted bounds the bytes of one file or folder that is brought along in any other way. All of it is read.
	maxVetted = 16 << 20
)

// usersFile reads a file of the user's checkout, through links.
func usersFile(root, p string) credentials.File {
	return credentials.File{Path: p, Content: []byte(toolchain.Read(root, p)), Prose: paths.IsCode(p) || isMarkup(p)}
}

func isMarkup(p string) bool { return text.HasAnySuffix(p, ".md", ".mdc", ".mdx", ".rst", ".html") }

// isArchive reports whether content is compressed, so that no credential in it would show.
func isArchive(content []byte) bool {
	return text.HasAnyPrefix(string(content[:min(len(content), 6)]), "PK\x03\x04", "\x1f\x8b", "BZh9", "\xfd7zXZ", "\x28\xb5\x2f\xfd", "7z\xbc\xaf")
}

// isSafe reports whether all that e has, at p in the user's checkout, was read and holds no credential.
func isSafe(root, p string, e *entry) bool {
	if e.mode.IsDir() {
		return !slices.ContainsFunc(e.children, func(child *entry) bool { return !isSafe(root, p+"/"+child.name, child) })
	}
	if e.link != "" { // it stays a link. One that leads into the tree finds only what is there anyway
		target, err := filepath.EvalSymlinks(filepath.Join(root, p))
		if _, inside := paths.Under(target, root); err != nil || inside {
			return true
		}
		if info, err := os.Stat(target); err != nil || !info.Mode().IsRegular() || info.Size() > maxVetted {
			return false
		}
	}
	file := usersFile(root, p)
	_, holds := file.Holds()
	return !holds && !isArchive(file.Content)
}

// withoutCredentials takes the files that hold a credential out of what is carried on a guess. It returns nil if e itself is one.
func (s *survey) withoutCredentials(p string, e *entry) *entry {
	if e.mode.IsDir() {
		e.children = slices.DeleteFunc(e.children, func(child *entry) bool { return s.withoutCredentials(p+"/"+child.name, child) == nil })
		return e
	}
	isProduct := e.size > maxGuessVetted || origin.IsCompiled(p) || paths.IsLockfile(p)
	if isProduct || s.wanted != nil && s.wanted(p, false) {
		return e
	}
	mark := toolchain.Hash(p, e.stamp)
	if !s.clean.has(mark) || e.link != "" {
		if _, holds := usersFile(s.Root, p).Holds(); holds {
			s.secrets, s.leftBehind = append(s.secrets, p), append(s.leftBehind, p)
			return nil
		}
	}
	s.clean.add(mark)
	return e
}
