# Read by a program that stands first in PATH under a tool's name. It takes that folder off PATH, so that the name leads to the tool.
PATH=$(printf %s ":$PATH:" | awk -v own=":$here/bin:" '{
	while (i = index($0, own)) $0 = substr($0, 1, i) substr($0, i + length(own))
	print substr($0, 2, length($0) - 2)
}')

# skip_linter ends the program if this run leaves out the linter of that name. One that a test starts still runs.
skip_linter() {
	if [ -z "$GATELOOP_REPORTING" ] && [ -f "$here/linters" ] && grep -qxF -- "$1" "$here/linters"; then exit 0; fi
}
