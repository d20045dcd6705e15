package checks

// watchStale begins to watch the carried files that the change may have made stale. The function that it returns ends that, and tells the tree
// which were read. Files that cannot be watched count as read.
func (b *testBed) watchStale() (end func()) {
	files := b.env.StaleFiles()
	opened := func() []string { return files }
	if len(files) > 0 && len(files) <= maxWatched {
		if stop, err := watchOpens(files); err == nil {
			opened = stop
		}
	}
	return func() { b.env.NoteRead(opened()) }
}
