#!/usr/bin/env bash
# Joins the shards of a tuning into one library: merge.sbatch DIR SHARDS. See submit.
#SBATCH --job-name=gemmsmith-merge
set -euo pipefail
folder=$1 count=$2

shards=()
for ((shard = 0; shard < count; shard++)); do shards+=("$folder/shards/$shard"); done
exec gemmsmith merge "${shards[@]}" -o "$folder"
