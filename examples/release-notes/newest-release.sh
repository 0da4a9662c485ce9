#!/bin/sh
# Prints the commits of the newest release in ./project, one a line. Prints nothing before the first tag.
set -eu
cd project
git fetch --quiet --tags

tag_before() { git describe --tags --abbrev=0 --match 'v[0-9]*' "$1" 2>/dev/null || true; }

tag=$(tag_before origin/HEAD)
[ -n "$tag" ] || exit 0
previous=$(tag_before "$tag^")
# With the tag on each line, "Fix a typo" is unseen again in the next release.
git log --no-merges --max-count=100 --format="- %s ($tag)" "${previous:+$previous..}$tag" --
