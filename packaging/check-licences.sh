#!/usr/bin/env bash
# Holds the dependencies to deny.toml. It needs cargo-deny and jq, and reads no advisories.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

# Our own crates have no licence, and cargo-deny cannot excuse those alone. So its findings are sifted.
findings=$(cargo deny --locked --format json check --warn unlicensed licenses bans sources 2>&1) || code=$?
faults=$(jq --raw-output '.fields | .graphs[0].Krate.name as $crate
  | select(.severity == "error" or (.code == "unlicensed" and ($crate | startswith("handoff-") | not)))
  | "\($crate // "Cargo.toml"): \(.message): \(.labels[0].span)"' <<<"$findings")

[ -z "$faults" ] && [ "${code:-0}" = 0 ] && exit
echo "${faults:-$findings}" >&2
exit 1
