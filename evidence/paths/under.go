package paths

import "strings"

// Under returns p relative to dir, if it is dir or lies in it. Both must be clean.
func Under(p, dir string) (string, bool) {
	switch {
	case p == dir:
		return ".", true
	case dir == ".":
		return p, true
	}
	return strings.CutPrefix(p, dir+"/")
}
