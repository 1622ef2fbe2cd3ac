#!/usr/bin/env bash
# One shard of a hunt; see `submit`. If it is preempted, it resumes for the time that is left.
#SBATCH --job-name=lanehunt
#SBATCH --cpus-per-task=2
#SBATCH --mem-per-cpu=2G
#SBATCH --time=9:00:00
#SBATCH --requeue
#SBATCH --open-mode=append
set -euo pipefail
run=$1 known=$2 shards=$3
shift 3

# Under --fail-on-new it reduces each fault before it ends, and so can tell new from known.
exec lanehunt hunt --shard "$SLURM_ARRAY_TASK_ID/$shards" --jobs "$SLURM_CPUS_PER_TASK" \
  --out "$run/shards/$SLURM_ARRAY_TASK_ID" --known "$known" --with-shipped --fail-on-new "$@"
