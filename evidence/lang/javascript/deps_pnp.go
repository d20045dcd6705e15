package javascript

import (
	"path"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"gateloop/evidence/deps/toolchain"
	"gateloop/evidence/lang/runner"
)

// pnpFiles hold the map through which Yarn's Plug'n'Play finds each package.
var pnpFiles = []string{".pnp.cjs", ".pnp.js", ".pnp.data.json"}

// A package with peers has a virtual path: a folder of its own, and then how many folders to go up from the one above "__virtual__".
var packageLocation = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`("packageLocation": ?")(?:([^"]*)(/(?:__virtual__|\$\$virtual)/[^/"]+/)(\d+)/)?([^"]*)"`)
})

// retargetPnp mends the relative paths by which a map leaves the repository, as for Yarn's global cache.
func retargetPnp(t *toolchain.Tree, file, content string) string {
	dir := path.Dir(file)
	// fromTree returns the way from a folder of the tree to what a path leads to in the user's checkout, unless that is the same.
	fromTree := func(folder, location string) (string, bool) {
		// The map is a string in single quotes, or else JSON.
		target := filepath.Join(t.Root, folder, strings.ReplaceAll(location, `\'`, "'"))
		moved, err := filepath.Rel(t.Path(folder), target)
		return strings.ReplaceAll(moved, "'", `\u0027`) + "/", err == nil && !runner.IsWithin(target, t.Root)
	}
	return packageLocation().ReplaceAllStringFunc(content, func(entry string) string {
		m := packageLocation().FindStringSubmatch(entry)
		field, above, virtual, location := m[1], m[2], m[3], m[5]
		levels, _ := strconv.Atoi(m[4])
		moved, isOutside := fromTree(path.Join(dir, above), strings.Repeat("../", min(levels, maxLevels))+location)
		switch {
		case !isOutside:
			return entry
		case virtual == "":
			return field + moved + `"`
		}
		for levels = 0; strings.HasPrefix(moved, "../"); levels++ {
			moved = moved[len("../"):]
		}
		return field + above + virtual + strconv.Itoa(levels) + "/" + moved + `"`
	})
}

// maxLevels is more folders than a path can have.
const maxLevels = 2048
