package checkpoint

import (
	"bytes"
	"context"
	"encoding/hex"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"

	"gateloop/checkpoint/internal/gitcmd"
)

// listings remembers what trees hold, and how they differ.
type listings struct {
	files      memo[ID, []File]
	diffs      memo[[2]ID, []Change]
	folders    sync.Map // tree ID to []File, with names for paths
	built      sync.Map // tree ID to the object, for the folders of trees that were computed here
	submodules sync.Map // the commits that trees name
}

func (l *listings) noteSubmodules(files []File) {
	for _, f := range files {
		if f.Mode == ModeSubmodule {
			l.submodules.Store(f.Blob, true)
		}
	}
}

func (l *listings) isSubmodule(id ID) bool {
	_, ok := l.submodules.Load(id)
	return ok
}

// Files lists a tree, or a commit's, sorted by path. Links and submodules are
// included. The slice is shared: do not modify it.
func (s *Store) Files(ctx context.Context, tree ID) ([]File, error) {
	if files, ok := s.listings.files.get(tree); ok {
		return files, nil
	}
	out, err := s.git(ctx, call{}, "ls-tree", "-r", "-z", "--end-of-options", string(tree))
	if err != nil {
		return nil, err
	}
	lines := gitcmd.Records(out)
	files := make([]File, len(lines))
	for i, line := range lines { // MODE KIND ID\tPATH
		info, name, _ := strings.Cut(line, "\t")
		files[i] = File{Path: name, Blob: ID(info[strings.LastIndexByte(info, ' ')+1:]), Mode: parseMode(info[:6])}
	}
	slices.SortFunc(files, byPath)
	s.listings.noteSubmodules(files)
	s.listings.files.put(tree, files)
	return files, nil
}

func parseMode(octal string) Mode {
	n, _ := strconv.ParseUint(octal, 8, 32)
	if Mode(n)&^0o777 == ModeFile&^0o777 { // old trees hold modes such as 100664
		return regularMode(uint32(n))
	}
	return Mode(n)
}

func regularMode(permissions uint32) Mode {
	if permissions&0o100 != 0 {
		return ModeExecutable
	}
	return ModeFile
}

// TreeOf returns a commit's tree.
func (s *Store) TreeOf(ctx context.Context, commit ID) (ID, error) {
	kind, data, err := s.read(ctx, commit)
	if err != nil {
		return "", err
	}
	if kind != "commit" {
		return "", fmt.Errorf("object %s is a %s, not a commit", commit.Short(), kind)
	}
	return ID(commitField(data, "tree")), nil
}

// folder returns the top level of a tree, or of a commit's, sorted by name.
func (s *Store) folder(ctx context.Context, tree ID) ([]File, error) {
	if known, ok := s.listings.folders.Load(tree); ok {
		return known.([]File), nil
	}
	kind, data, err := s.readFolder(ctx, tree)
	switch {
	case err != nil:
		return nil, err
	case kind == "commit":
		return s.folder(ctx, ID(commitField(data, "tree")))
	case kind != "tree":
		return nil, fmt.Errorf("object %s is a %s, not a tree", tree.Short(), kind)
	}
	entries, ok := parseTree(data, len(tree)/2)
	if !ok {
		return nil, fmt.Errorf("tree %s is damaged: run `git fsck`", tree.Short())
	}
	s.listings.noteSubmodules(entries)
	s.listings.folders.Store(tree, entries)
	return entries, nil
}

// readFolder is read for what is likely a tree. Most folders of any commit are also in the latest snapshot, and need no reading.
func (s *Store) readFolder(ctx context.Context, id ID) (kind string, data []byte, err error) {
	if built, ok := s.listings.built.Load(id); ok {
		return "tree", built.([]byte), nil
	}
	return s.read(ctx, id)
}

func parseTree(data []byte, hashSize int) (entries []File, ok bool) {
	for len(data) > 0 {
		head, rest, _ := bytes.Cut(data, []byte{0})
		mode, name, ok := strings.Cut(string(head), " ")
		if !ok || len(rest) < hashSize {
			return nil, false
		}
		entries = append(entries, File{Path: name, Blob: ID(hex.EncodeToString(rest[:hashSize])), Mode: parseMode(mode)})
		data = rest[hashSize:]
	}
	slices.SortFunc(entries, byPath)
	return entries, true
}

// Overlay returns tree with files put over it. A File with no Blob deletes its
// path, and one with no Mode is an ordinary file. A file replaces any folder
// of its name, and any file where it needs a folder.
func (s *Store) Overlay(ctx context.Context, tree ID, files []File) (ID, error) {
	base, err := s.Files(ctx, tree)
	if err != nil {
		return "", err
	}
	files = slices.Clone(files)
	for i, f := range files {
		if !validPath(f.Path) || f.Blob != "" && !f.Blob.Valid() {
			return "", fmt.Errorf("a tree cannot hold %q as %q", f.Blob, f.Path)
		}
		if f.Mode == 0 {
			files[i].Mode = ModeFile
		}
	}
	return s.writeTree(ctx, overlay(base, files), tree)
}

// overlay is [Store.Overlay] on a sorted list. Of two changes to a path, the later counts.
func overlay(base, changes []File) []File {
	if len(changes) == 0 {
		return base
	}
	last := make(map[string]File, len(changes))
	for _, c := range changes {
		last[c.Path] = c
	}
	dropped := make([]bool, len(base))
	drop := func(name string) {
		if i, ok := search(base, name); ok {
			dropped[i] = true
		}
	}
	var added []File
	for _, c := range last {
		if drop(c.Path); c.Blob == "" {
			continue
		}
		for i, end := below(base, c.Path); i < end; i++ {
			dropped[i] = true
		}
		blocked := false
		for dir := path.Dir(c.Path); dir != "."; dir = path.Dir(dir) {
			drop(dir)
			blocked = blocked || last[dir].Blob != ""
		}
		if !blocked {
			added = append(added, c)
		}
	}
	slices.SortFunc(added, byPath)
	out := make([]File, 0, len(base)+len(added))
	for i, f := range base {
		for len(added) > 0 && added[0].Path < f.Path {
			out, added = append(out, added[0]), added[1:]
		}
		if !dropped[i] {
			out = append(out, f)
		}
	}
	return append(out, added...)
}

// node is a tree object that has been computed, and perhaps not stored.
type node struct {
	name  string
	id    ID
	data  []byte
	files []File // all that lie below it
	depth int    // the length of their common prefix
	subs  []*node
}

// writeTree stores the tree of sorted files. What it has in common with the
// tree or commit like is taken to exist; the store gets a copy of all the rest.
func (s *Store) writeTree(ctx context.Context, files []File, like ID) (ID, error) {
	s.listings.noteSubmodules(files)
	root := s.buildNode(files, 0)
	var blobs []ID
	if err := s.storeNode(ctx, root, like, &blobs); err != nil {
		return "", err
	}
	if err := s.copyBlobs(ctx, blobs); err != nil {
		return "", err
	}
	s.listings.files.put(root.id, slices.Clip(files))
	return root.id, nil
}

func (s *Store) buildNode(files []File, depth int) *node {
	n := &node{files: files, depth: depth}
	for len(files) > 0 {
		f := files[0]
		name, _, isDir := strings.Cut(f.Path[depth:], "/")
		count := 1
		if isDir {
			prefix := f.Path[:depth+len(name)+1]
			for count < len(files) && strings.HasPrefix(files[count].Path, prefix) {
				count++
			}
			sub := s.buildNode(files[:count], len(prefix))
			sub.name, f.Blob, f.Mode = name, sub.id, modeDir
			n.subs = append(n.subs, sub)
		}
		n.data = append(strconv.AppendUint(n.data, uint64(f.Mode), 8), ' ')
		n.data = append(append(n.data, name...), 0)
		n.data, _ = hex.AppendDecode(n.data, []byte(f.Blob))
		files = files[count:]
	}
	n.id = s.hashObject("tree", n.data)
	s.listings.built.LoadOrStore(n.id, n.data)
	return n
}

func (s *Store) storeNode(ctx context.Context, n *node, like ID, blobs *[]ID) (err error) {
	if n.id == like {
		return nil
	}
	var known []File
	if like != "" {
		if known, err = s.folder(ctx, like); err != nil {
			return err
		}
	}
	for _, f := range n.files {
		if name := f.Path[n.depth:]; !strings.Contains(name, "/") && f.Mode != ModeSubmodule && lookup(known, name).Blob != f.Blob {
			*blobs = append(*blobs, f.Blob)
		}
	}
	for _, sub := range n.subs {
		old := lookup(known, sub.name)
		if old.Mode != modeDir {
			old.Blob = ""
		}
		if err := s.storeNode(ctx, sub, old.Blob, blobs); err != nil {
			return err
		}
	}
	_, err = s.writeObject("tree", n.data)
	return err
}
