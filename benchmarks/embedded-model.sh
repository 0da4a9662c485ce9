#!/usr/bin/env bash
# Compares the embedded engine with llama.cpp on one GGUF file.
#
# usage: benchmarks/embedded-model.sh LLAMA_BENCH MODEL.gguf
#
# Each engine reads a prompt, then writes after it. They take turns, so that a busy spell on the
# machine hits both. Build llama-bench for this CPU: a generic build would flatter us.
# ROUNDS, THREADS, PROMPT_TOKENS and REPLY_TOKENS override the defaults below.
set -euo pipefail
export LC_ALL=C

if [[ $# -ne 2 || ! -x $1 || ! -f $2 ]]; then
  echo "usage: $0 LLAMA_BENCH MODEL.gguf" >&2
  exit 2
fi
llama_bench=$1
model=$2
rounds=${ROUNDS:-5}
threads=${THREADS:-2}
prompt_tokens=${PROMPT_TOKENS:-512}
reply_tokens=${REPLY_TOKENS:-48}
manifest=$(dirname "$0")/../Cargo.toml

ours() {
  cargo run --quiet --release --manifest-path "$manifest" -p handoff-inference --example speed -- \
    "$model" "$threads" "$prompt_tokens" "$reply_tokens"
}

# Prints llama.cpp's tokens a second for the test that the arguments describe. On a CPU its default,
# flash attention, can be the slower choice, so the better of both counts.
theirs() {
  for flash_attention in on off; do
    "$llama_bench" --model "$model" --threads "$threads" --flash-attn "$flash_attention" \
      --repetitions 1 --output jsonl "$@" || exit
  done | grep -Eo '"avg_ts": *[0-9.]+' | grep -Eo '[0-9.]+' | sort -n | tail -n 1
}

median() {
  printf '%s\n' "$@" | sort -n |
    awk '{ sorted[NR] = $1 } END { print (sorted[int((NR + 1) / 2)] + sorted[int(NR / 2) + 1]) / 2 }'
}

compare() {
  awk -v task="$1" -v ours="$2" -v theirs="$3" 'BEGIN {
    printf "%s: handoff %.1f, llama.cpp %.1f tokens a second, ratio %.2f\n", task, ours, theirs, ours / theirs
  }'
}

our_reads=() our_writes=() loads=() peaks=() their_reads=() their_writes=()
for ((round = 0; round < rounds; round++)); do
  figures=$(ours)
  read -r 'our_reads[round]' 'our_writes[round]' 'loads[round]' 'peaks[round]' <<<"$figures"
  their_reads[round]=$(theirs --n-prompt "$prompt_tokens" --n-gen 0)
  their_writes[round]=$(theirs --n-prompt 0 --n-gen "$reply_tokens" --n-depth "$prompt_tokens")
  printf 'round %d: handoff reads %.1f, writes %.1f; llama.cpp reads %.1f, writes %.1f\n' "$((round + 1))" \
    "${our_reads[round]}" "${our_writes[round]}" "${their_reads[round]}" "${their_writes[round]}"
done

echo "medians of $rounds rounds on $threads threads"
compare "reading $prompt_tokens tokens" "$(median "${our_reads[@]}")" "$(median "${their_reads[@]}")"
compare "writing $reply_tokens more" "$(median "${our_writes[@]}")" "$(median "${their_writes[@]}")"
echo "handoff's load: $(median "${loads[@]}") s"
echo "handoff's peak memory: $(printf '%s\n' "${peaks[@]}" | sort -n | tail -n 1) MiB"
