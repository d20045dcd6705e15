#!/bin/sh
# Cargo's runner. Rust's test harness logs each result to a file, which makes that file a receipt. Other programs start as they are.
binary=$1
shift
case " $* " in
*' --logfile'* | *' --list '*) exec "$binary" "$@" ;;
esac
case $binary in
*/deps/*)
	if [ -z "$GATELOOP_REPORTING" ] && grep -qF RUST_TEST_NOCAPTURE "$binary"; then
		export GATELOOP_REPORTING=1
		exec "$binary" --logfile "${0%/*}/out/${binary##*/}-$$.cargolog" "$@"
	fi
	;;
esac
exec "$binary" "$@"
