#!/usr/bin/env bash
# One shard of a tuning: tune.sbatch WORKLOAD DIR [options of gemmsmith tune]. See submit.
#SBATCH --job-name=gemmsmith-tune
#SBATCH --requeue
set -euo pipefail
workload=$1 folder=$2
shift 2

# The job array says which shard this is. A task that is requeued carries on from its journal.
exec gemmsmith tune "$workload" -o "$folder/shards/$SLURM_ARRAY_TASK_ID" "$@"
