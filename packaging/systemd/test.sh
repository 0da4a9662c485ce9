#!/usr/bin/env bash
# test.sh BINARIES IMAGE [units] [package]
# Follows the manual under a live systemd: with the units that `planner units` prints, and with the .deb.
# It needs root, systemd-nspawn, an image from make-image.sh, and the model that the quick start downloads.
set -euo pipefail
binaries=$(realpath "$1") image=$(realpath "$2")
shift 2
[ $# -gt 0 ] || set -- units package
cd "$(dirname "${BASH_SOURCE[0]}")/../.."

hub=${HF_HUB_CACHE:-${HF_HOME:-${XDG_CACHE_HOME:-$HOME/.cache}/huggingface}/hub}
model=$hub/models--HuggingFaceTB--SmolLM2-360M-Instruct
if [ ! -e "$model/refs/main" ]; then
  echo "$model is missing. Run examples/quickstart.sh, which downloads it." >&2
  exit 2
fi

given=$(mktemp -d)
booted=
# It may have ended by itself.
trap '[ -z "$booted" ] || kill "$booted" 2>/dev/null || true; rm -rf "$given"' EXIT
chmod 755 "$given"
cp -r docs packaging/systemd "$given"
install -D -t "$given/bin" "$binaries/planner" "$binaries/executor"

for way in "$@"; do
  if [ "$way" = package ]; then
    packaging/deb/build.sh "$binaries" "$given/first/target" -Znone >/dev/null
    DEB_REVISION=2 packaging/deb/build.sh "$binaries" "$given/newer/target" -Znone >/dev/null
  fi
  packaging/systemd/boot.sh "$image" "python3 -Bu /mnt/systemd/with_$way.py" \
    --bind-ro "$given:/mnt" --bind-ro "$model:/model" &
  booted=$!
  wait "$booted"
  booted=
done
echo "Under a live systemd, these passed in $SECONDS s: $*"
