#!/bin/sh
# Stands first in PATH as `go`, so that a script's `go test` also leaves a report. The script sees verbose output.
here=${0%/bin/go}
. "$here/unshadow.sh"
# -C must be the first flag, which -json will be.
case "$1 $2" in
'-C '*) [ "$3" = test ] && cd -- "$2" && shift 2 ;;
'test -C') cd -- "$3" && shift 3 && set -- test "$@" || exit ;;
'test -C='*) exec go "$@" ;;
esac
[ "$1" = test ] && [ -z "$GATELOOP_REPORTING" ] || exec go "$@"
export GATELOOP_REPORTING=1
json=
for arg; do
	case $arg in
	-c | -n | -h | -list | -list=*) exec go "$@" ;;
	-json | --json | -json=true) json=1 ;;
	esac
done
shift
for arg; do
	shift
	case $arg in
	-failfast | --failfast | -failfast=*) ;;
	*) set -- "$@" "$arg" ;;
	esac
done
case "$GOOS$GOARCH $GOFLAGS" in
[!\ ]* | *-exec*) ;; # the script has its own way to start a test binary
*) [ -x "$here/go-binary.sh" ] && set -- -exec="'$here/go-binary.sh'" "$@" ;;
esac
report=$here/out/$$
{
	go test -json -failfast=false "$@"
	echo $? >"$report.exit"
} | tee -a "$report.gotest" | if [ "$json" ]; then cat; else
	awk '
	!/^\{"/ { print; next }
	i = index($0, "\"Output\":\"") {
		s = substr($0, i + 10)
		gsub(/\\\\/, "\001", s); gsub(/\\"/, "\002", s); sub(/".*/, "", s)
		gsub(/\\n/, "\n", s); gsub(/\\t/, "\t", s); gsub(/\\u003c/, "<", s); gsub(/\\u003e/, ">", s); gsub(/\\u0026/, "\\&", s)
		gsub(/\002/, "\"", s); gsub(/\001/, "\\\\", s)
		printf "%s", s
	}'
fi
exit "$(cat "$report.exit")"
