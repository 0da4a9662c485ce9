#!/usr/bin/env bash
# make-image.sh IMAGE: makes the small Debian that boot.sh starts, from this host's own release and package sources.
# It needs root and mmdebstrap.
set -euo pipefail
image=$1
packages=acl,adduser,ca-certificates,dbus,git,nginx-light,python3,sudo,systemd,systemd-sysv,tzdata

[ "$(cat "$image/packages" 2>/dev/null)" != "$packages" ] || exit 0
sources=/etc/apt/sources.list.d/debian.sources
[ -e "$sources" ] || sources=/etc/apt/sources.list
rm -rf "$image"
mmdebstrap --variant=apt --include="$packages" --dpkgopt='path-exclude=/usr/share/locale/*' \
  "$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)" "$image" "$sources"
# Written last, so that an image which was cut short is made again.
echo "$packages" >"$image/packages"
