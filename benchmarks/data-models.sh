#!/bin/bash
# How often an embedded model gets each data route right. Run N has the seed N.
# Usage: data-models.sh BINARIES MODEL RUNS
set -euo pipefail
PATH=$(realpath "$1"):$PATH
model=$2 runs=$3
repository=$(realpath "$(dirname "$0")/..")
home=$(mktemp -d)
trap 'rm -rf "$home"' EXIT
cd "$home"
cp -r "$repository"/examples/tidy-items/. .
cp -r "$repository"/benchmarks/shop-totals/{contracts,skills} .
cp -r "$repository"/benchmarks/shop-totals/cases cases/shop-totals
items=(--input items=data/items.json) stock=(--input stock=data/stock.csv)
executor -q data pipeline stocked "${items[@]}" "${stock[@]}" --out right >/dev/null

attempt() {
    case $1 in
    learn) planner data learn "$2" --cases "cases/$2" ;;
    solve) planner data solve "$2" "${items[@]}" --expected data/tidy.expected.json --out out ;;
    propose)
        # Right means that the pipeline runs, and gives the rows of the one that is stored.
        planner data propose --goal 'Tidy the items, then match them against the stock' \
            "${items[@]}" "${stock[@]}" --out proposed &&
            executor data pipeline proposed/pipeline.json "${items[@]}" "${stock[@]}" --out out &&
            [ "$(jq .rows out/output.json)" = "$(jq .rows right/output.json)" ]
        ;;
    esac
}

for task in 'learn tidy-items' 'learn match-stock' 'learn shop-totals' 'solve tidy-items' 'propose stocked'; do
    right=0 SECONDS=0
    for seed in $(seq "$runs"); do
        echo "model = { provider = 'embedded', name = '$model', seed = $seed }" >handoff.toml
        if attempt "${task% *}" "${task#* }" >&2; then right=$((right + 1)); fi
    done
    echo "| $task | $right of $runs | $((SECONDS / runs)) s |"
done
