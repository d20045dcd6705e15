#!/bin/sh
# Starts a package's test binary for `go test -exec`. The testing package writes out its log only when it has run the tests,
# which makes that file a receipt. A plain `go test` asks for the same log, so the tests see nothing unusual.
receipt=${0%/*}/out/$$
binary=$1
shift
printf %s "$PWD" >"$receipt.package"
if [ -n "$GATELOOP_KEEP" ]; then # to be run again without the go command
	cp "$binary" "$GATELOOP_KEEP/$$.test"
	printf '%s\0' "$PWD" "$@" >"$GATELOOP_KEEP/$$.call"
	unset GATELOOP_KEEP
fi
exec "$binary" -test.testlogfile="$receipt.testlog" "$@"
