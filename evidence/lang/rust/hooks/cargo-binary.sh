#!/bin/sh
# Cargo's runner. Rust's test harness logs each result to a file, which makes that file a receipt. Other programs start as they are.
binary=$1
shift
has() { grep -qF "$1" "$binary"; } # a harness of another kind gives the option another meaning, or none
case " $* " in
*' --logfile'* | *' --list '*) exec "$binary" "$@" ;;
esac
case $binary in
*/deps/*)
	if [ -z "$GATELOOP_REPORTING" ] && has 'the options --include-ignored and --ignored' && has 'Write logs to the specified file'; then
		export GATELOOP_REPORTING=1
		exec "$binary" --logfile "${0%/*}/out/${binary##*/}-$$.cargolog" "$@"
	fi
	;;
esac
exec "$binary" "$@"
