#!/bin/sh
# Fetches the project, and prints the commit at the tip of its default branch.
set -eu
git -C project.git fetch --quiet
git -C project.git rev-parse HEAD
