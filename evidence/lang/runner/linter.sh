#!/bin/sh
# Stands first in PATH under a linter's name, in a run that leaves linters out.
here=${0%/bin/*}
. "$here/unshadow.sh"
skip_linter "${0##*/}"
exec "${0##*/}" "$@"
