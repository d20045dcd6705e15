package main

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	docCommand  = regexp.MustCompile("(?m)^gateloop [^\\\\\n]*|`(gateloop [a-z][^`]*)`")
	docLink     = regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`)
	docFence    = regexp.MustCompile("(?ms)^```.*?^```")
	docCode     = regexp.MustCompile("`[^`\n]*`")
	docHeading  = regexp.MustCompile(`(?m)^#+ (.*)`)
	notInAnchor = regexp.MustCompile(`[^\pL\pN _-]`)
)

// anchors returns the names that GitHub gives to a page's headings.
func anchors(page string) []string {
	var names []string
	for _, heading := range docHeading.FindAllStringSubmatch(docFence.ReplaceAllString(page, ""), -1) {
		names = append(names, strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(heading[1]), ""), " ", "-"))
	}
	return names
}

// TestDocsNameWhatExists checks each command line, link and anchor in the docs, and that some other page links to each.
func TestDocsNameWhatExists(t *testing.T) {
	root := os.DirFS("../..")
	pages := slices.Concat([]string{"README.md", "CHANGELOG.md"}, must(fs.Glob(root, "docs/*.md")), must(fs.Glob(root, "docs/*/*.md")))
	linked := map[string]bool{"README.md": true}
	for _, page := range pages {
		content := string(must(fs.ReadFile(root, page)))
		for _, line := range docCommand.FindAllString(content, -1) {
			checkCommandLine(t, page, strings.Trim(line, "`"))
		}
		prose := docCode.ReplaceAllString(docFence.ReplaceAllString(content, ""), "")
		for _, link := range docLink.FindAllStringSubmatch(prose, -1) {
			target, anchor := page, link[2]
			if link[1] != "" {
				target = path.Join(path.Dir(page), link[1])
				linked[target] = true
			}
			if _, err := fs.Stat(root, target); err != nil {
				t.Errorf("%s links to %s, which is not there", page, target)
			} else if anchor != "" && !slices.Contains(anchors(string(must(fs.ReadFile(root, target)))), anchor) {
				t.Errorf("%s links to #%s, which is no heading of %s", page, anchor, target)
			}
		}
	}
	for _, page := range pages {
		if !linked[page] {
			t.Errorf("no page links to %s", page)
		}
	}
}
