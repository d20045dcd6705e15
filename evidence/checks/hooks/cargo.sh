#!/bin/sh
# Stands first in PATH as `cargo`, so that a script's `cargo test` goes on after a target has failed.
here=${0%/bin/cargo}
. "$here/unshadow.sh"
toolchain=
case $1 in +*) toolchain=$1 && shift ;; esac
case " $* " in
*' --no-fail-fast '*) ;;
' test '*) shift && set -- test --no-fail-fast "$@" ;;
esac
exec cargo ${toolchain:+"$toolchain"} "$@"
