#!/usr/bin/env bash
# Runs `cargo package` on every crate that is shipped. With --verify, Cargo also compiles each from its package.
#
# That takes many minutes. Without it, this only checks that each file which is compiled in was packed.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

mapfile -t shipped < <(cargo metadata --format-version 1 --no-deps |
  jq --raw-output '.packages[] | select(.publish == null) | "--package=\(.name)"')
if [ "${1:-}" = --verify ]; then
  # In a folder that it has used before, Cargo would take a sibling of the same version to be unchanged.
  cargo package --locked --allow-dirty --target-dir "$work" "${shipped[@]}"
  exit
fi
cargo package --quiet --locked --allow-dirty --no-verify --exclude-lockfile --target-dir "$work" "${shipped[@]}"

cd "$work"
for package in package/*.crate; do tar --extract --file "$package"; done
checked=0
while IFS=: read -r source included; do
  file=$(realpath --canonicalize-missing "$(dirname "$source")/$included")
  if [[ ! -e $file || $file != "$(realpath "${source%%/*}")"/* ]]; then
    echo "$source compiles in $included, which is not in its package. Link to it from inside the crate." >&2
    exit 1
  fi
  checked=$((checked + 1))
done < <(grep --recursive --only-matching --perl-regexp 'include_(str|bytes)!\((concat!\()?"\K[^"]+' handoff-*/src)
echo "${#shipped[@]} crates were packed, with the $checked paths that they compile in"
[ "$checked" -gt 0 ]
