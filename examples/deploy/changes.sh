#!/bin/sh
# Prints the newest commits that are not live yet.
set -eu
live=$(basename "$(readlink current)")
git -C project.git log --max-count=100 --format='%h %an: %s' "${live:+$live..}HEAD" --
