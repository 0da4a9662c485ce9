#!/usr/bin/env bash
# Runs the quick start's job on other inputs, prints each article to be read, and counts the published ones.
#
# usage: quickstart-rate.sh BINARIES_FOLDER INPUT_FILE...
# RUNS is the number for each input, by default 4. JOB names another job file, such as the one from `planner init`.
set -euo pipefail

binaries=$(realpath "$1")
shift
job=${JOB:-$(dirname "${BASH_SOURCE[0]}")/../examples/quickstart/jobs/digest.toml}
HANDOFF_HOME=$(mktemp -d)
export HANDOFF_HOME
trap 'rm -rf "$HANDOFF_HOME"' EXIT
mkdir "$HANDOFF_HOME/jobs"
sed 's/^inputs\..*/inputs.commits.file = "input.txt"/' "$job" >"$HANDOFF_HOME/jobs/digest.toml"

published=0
runs=0
for input in "$@"; do
  cp "$input" "$HANDOFF_HOME/input.txt"
  for _ in $(seq "${RUNS:-4}"); do
    runs=$((runs + 1))
    started=$SECONDS
    if "$binaries/planner" -q plan digest | "$binaries/executor" -q run - | grep '"status":"published"' >/dev/null; then
      published=$((published + 1))
      printf '=== %s, %d s\n' "$input" $((SECONDS - started))
      cat "$HANDOFF_HOME"/public/*.md
      rm -r "$HANDOFF_HOME/public"
    fi
  done
done
echo "$published of $runs runs were published"
