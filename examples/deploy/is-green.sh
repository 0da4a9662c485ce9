#!/bin/sh
# is-green.sh REPOSITORY_API: exits 0 if every status of the step's commit is a success.
set -eu
commit=$(printf %s "$HANDOFF_PARAMS" | jq -r .commit)
reply=$(curl --fail --silent --show-error --netrc-optional "$1/commits/$commit/status")
state=$(printf %s "$reply" | jq -r .state)
[ "$state" = success ] && exit 0
echo "the checks of $commit are ${state:-not started}" >&2
exit 1
