#!/bin/sh
# deploy.sh COMMIT: unpacks it under releases/, and then points `current` at it in one step.
set -eu
./is-live.sh "$1" && exit 0
release=releases/$1
rm -rf "$release"
mkdir -p "$release"
git -C project.git archive --output "$PWD/$release.tar" "$1"
tar -xf "$release.tar" -C "$release"
rm "$release.tar"
# Build here. Nothing is live until the next two lines.
ln -sfn "$release" releases/next
mv -T releases/next current
