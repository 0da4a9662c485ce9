#!/bin/sh
# Gives the planner and the executor a user each, and only what each needs. Run it as root; again is harmless.
set -eu
umask 022
home=/srv/handoff
runs=/srv/handoff/runs
ledger=/srv/handoff/ledger
secrets=/etc/handoff
group=handoff
planner=handoff-planner
executor=handoff-executor

getent group "$group" >/dev/null || groupadd --system "$group"
for user in "$planner" "$executor"; do
  getent passwd "$user" >/dev/null ||
    useradd --system --user-group --create-home --home-dir "/var/lib/$user" --shell /usr/sbin/nologin "$user"
  usermod --append --groups "$group" "$user"
done

# Both write the runs. Only the executor writes the ledger.
mkdir -p "$runs" "$ledger"
chgrp -R "$group" "$runs"
chmod -R g+rwX,o= "$runs"
chown -R "$executor:$group" "$ledger"
chmod -R g=rX,o= "$ledger"
find "$runs" "$ledger" -type d -exec chmod g+s {} +

# Root owns the secrets, so that neither user can swap one for a link to the other's.
only_for() {
  [ ! -e "$2" ] || { chown -R "root:$(id -gn "$1")" "$2" && chmod -R u=rwX,g=rX,o= "$2"; }
}
install -d -m 755 "$secrets" "$secrets/planner" "$secrets/executor"
only_for "$planner" "$secrets/planner"
only_for "$executor" "$secrets/executor"

can_start() {
  if ! runuser -u "$1" -- ls "$home/jobs" "$runs" >/dev/null || ! runuser -u "$1" -- "$2" --version >/dev/null; then
    echo "$1 cannot reach $home or run $2. Move them out of any private folder." >&2
    exit 1
  fi
  for path in "$home"/jobs/*.toml "$home/handoff.toml"; do
    if [ -e "$path" ] && ! runuser -u "$1" -- test -r "$path"; then
      echo "$1 cannot read $path. Allow that, and run this again." >&2
      exit 1
    fi
  done
}
can_start "$planner" /usr/local/bin/planner
can_start "$executor" /usr/local/bin/executor
for path in "$home" "$home/jobs" "$home"/jobs/* "$home/handoff.toml" "$ledger" "$secrets/executor"; do
  if runuser -u "$planner" -- test -w "$path"; then
    echo "$planner can write $path. Take that away, and run this again." >&2
    exit 1
  fi
done
if runuser -u "$planner" -- test -x "$secrets/executor"; then
  echo "$planner can read the executor's secrets. Give the two users different primary groups." >&2
  exit 1
fi

# In a setgid folder, whoever may read the folder may read each post, whatever the sender's umask.
publishes_in() {
  [ -e "$1" ] || install -d -m 2755 -o "$executor" -g "$(id -gn "$executor")" "$1"
  if ! runuser -u "$executor" -- test -w "$1"; then
    echo "$executor cannot write $1, where a job publishes. Allow that, as with: chown $executor '$1'" >&2
    unwritable=1
  fi
}
unwritable=0
publishes_in /srv/handoff/public
[ "$unwritable" = 0 ]
