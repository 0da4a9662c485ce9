#!/bin/sh
# is-live.sh COMMIT: exits 0 if it is the one being served, and 1 if it is not.
[ "$(readlink current)" = "releases/$1" ]
