#!/bin/sh
# unlabelled.sh REPOSITORY_API: prints those of the newest open issues that have no label, as JSON.
set -eu
# `per_page` is GitHub's name for the page's size, and `limit` is Gitea's.
issues=$(curl --fail --silent --show-error --netrc-optional "$1/issues?state=open&per_page=50&limit=50")
printf %s "$issues" |
  jq -c 'map(select(.labels == [] and .pull_request == null) | {number, title, body: (.body // "")[:500]})'
