#!/usr/bin/env bash
# Builds Handoff, has the embedded model pick the news from this repository's git log, and publishes the result.
# Stdout gets the executor's one line. Everything for people goes to stderr.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

heading() { printf '\n== %s\n' "$1" >&2; }

if ! command -v cargo >/dev/null; then
  echo "cargo was not found. Install Rust (https://rustup.rs), then run this again." >&2
  exit 2
fi

# The model's inner loops are optimised in this build. With --examples, Cargo picks the same features as for
# the tests, which then reuse it.
heading "Building (several minutes, the first time)"
cargo build --workspace --bins --examples --locked >&2
binaries=${CARGO_TARGET_DIR:-target}/debug

export HANDOFF_HOME=examples/quickstart
heading "planner plan digest | executor run -    (the first time, this downloads a 720 MB model)"
if ! line=$("$binaries/planner" plan digest | "$binaries/executor" run -); then
  printf '%s\n' "$line"
  exit 1
fi

# The line starts {"run":"FOLDER", and the folder's name is the run's id.
id=$(basename "$(cut -d '"' -f 4 <<<"$line")")
run=runs/digest/$id

heading "The run folder, $run"
(cd "$run" && find . -type f | cut -c 3- | sort) >&2

heading "What was checked"
"$binaries/executor" verify "$run" >&2

# A published file's name ends with the start of its effect's key.
key=$(grep -m 1 '"key"' "$run/publish-result.json" | cut -d '"' -f 4)
post=$(echo "$HANDOFF_HOME"/public/*-"${key:0:12}".md)
heading "What was published, $post"
cat "$post" >&2

heading "The executor's line"
printf '%s\n' "$line"
