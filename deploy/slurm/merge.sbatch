#!/usr/bin/env bash
# Merges and reports the shards of a hunt; see `submit`.
# Exits 1 if a fault is new, and otherwise 2 if a shard did not finish.
#SBATCH --job-name=lanehunt-merge
#SBATCH --mem=2G
#SBATCH --time=30
set -euo pipefail
run=$1 known=$2 shards=$3

status=0 started=()
for ((shard = 0; shard < shards; shard++)); do
  folder=$run/shards/$shard
  [ ! -e "$folder/summary.json" ] || started+=("$folder")
  if ! grep -qs '"finished": *true' "$folder/summary.json"; then
    echo "error: shard $shard did not finish; see $run/logs/$shard.log" >&2
    status=2
  fi
done
[ ${#started[@]} -gt 0 ] || exit 2

lanehunt merge "$run/merged" "${started[@]}" --fail-on-new || status=$?
lanehunt report "$run/merged"
lanehunt merge "$known" "${started[@]/%//findings}" >/dev/null
exit "$status"
