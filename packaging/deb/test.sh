#!/usr/bin/env bash
# Packs the binaries in a folder, then installs, upgrades, removes and purges the package on this host.
# It needs root and a host without Handoff, and leaves nothing behind.
set -euo pipefail
binaries=$(realpath "$1")
build=$(dirname "$(realpath "${BASH_SOURCE[0]}")")/build.sh
export LC_ALL=C.UTF-8

if [ -e /etc/handoff ] || [ -e /srv/handoff ] || getent passwd handoff-planner handoff-executor | grep -q .; then
  echo "This host has Handoff's users or folders, which this test would remove." >&2
  exit 2
fi
work=$(mktemp -d)
clean_up() {
  dpkg --purge handoff >/dev/null 2>&1 || true
  for user in handoff-planner handoff-executor; do userdel --remove "$user" 2>/dev/null || true; done
  groupdel handoff 2>/dev/null || true
  rm -rf "$work" /etc/handoff /srv/handoff
}
trap clean_up EXIT
trap 'echo "line $LINENO failed: $BASH_COMMAND" >&2' ERR
fails() { if "$@" >/dev/null 2>&1; then return 1; fi; }

# As the unit would, but for its sandbox.
start_service() {
  local unit=/lib/systemd/system/handoff-$1.service variables command
  mapfile -t variables < <(sed -n 's/^Environment=//p' "$unit")
  read -ra command < <(sed -n 's/^ExecStart=//p' "$unit")
  runuser -u "$(sed -n 's/^User=//p' "$unit")" -- env -i PATH=/usr/bin "${variables[@]}" "${command[@]}"
}

first=$("$build" "$binaries" "$work" -Zgzip -z1)
second=$(DEB_REVISION=2 "$build" "$binaries" "$work" -Zgzip -z1)
cd /
PATH=/usr/sbin:/usr/bin

echo "It passes lintian"
lintian --allow-root --fail-on error,warning "$first"

echo "It installs, with units that are valid and not enabled"
dpkg --install "$first" >/dev/null
systemd-analyze verify /lib/systemd/system/handoff-*
fails systemctl is-enabled handoff-planner.timer handoff-executor.timer handoff-executor.path

echo "Its man pages and completions work"
# Some hosts tell dpkg to leave out man pages.
dpkg-deb --extract "$first" "$work/files"
grep -q 'executor run digest/' <(man -M "$work/files/usr/share/man" executor-run)
bash -c '. /usr/share/bash-completion/completions/executor
  COMP_WORDS=(executor resol) COMP_CWORD=1; _executor executor resol executor; [ "$COMPREPLY" = resolve ]'
fish -c 'complete --do-complete "planner init --example mor"' | grep -q morning-mail
zsh -fc 'autoload compinit; compinit -D; autoload +X $_comps[planner] $_comps[executor]; which _planner' |
  grep -c -- --example >/dev/null

echo "Its two users publish a run, each with only its own secrets"
planner --quiet init --example tidy-items --home /srv/handoff
cat >/srv/handoff/jobs/secret.toml <<'END'
schedule = "* * * * *"
review = "none"
steps = [{ id = "tell", to = "log" }]
[destinations.log]
kind = "command"
argv = ["sh", "-c", "echo $WORD >>public/log"]
env.WORD = { credential = "word" }
END
echo swordfish >/etc/handoff/executor/word
planner units --setup --home /srv/handoff | sh
fails runuser -u handoff-planner -- cat /etc/handoff/executor/word
start_service planner >/dev/null
start_service executor >/dev/null
[ "$(cat /srv/handoff/public/log)" = swordfish ]

snapshot() { find /srv/handoff /etc/handoff/executor -type f -printf '%u:%g %m ' -exec sha256sum {} \; | sort; }
before=$(snapshot)
grep -q ledger/secret/ <<<"$before"
for change in "--install $second" "--remove handoff" "--install $second" "--purge handoff" "--install $second"; do
  echo "dpkg ${change%% *} keeps the ledger, the runs and the secrets"
  # shellcheck disable=SC2086
  dpkg $change >/dev/null
  [ "$(snapshot)" = "$before" ]
  [[ $change = --install* ]] || [ ! -e /usr/bin/executor ]
done

echo "After all that, nothing is sent again"
run=$(find /srv/handoff/runs/secret -name '*Z' -print -quit)
rm "$run/publish-result.json" "$run/journal.jsonl"
runuser -u handoff-executor -- executor --home /srv/handoff run "$run" | grep -q '"status":"published"'
[ "$(cat /srv/handoff/public/log)" = swordfish ]
