#!/bin/bash
# Runs one sweep on a Ray cluster made of this job's nodes. Its arguments are those of `shiftlab run`:
#   sbatch --nodes 4 clusters/sweep.sbatch srm-radii --out /shared/radii
# Submit it with Shiftlab's environment active. Every node must see that environment and the results folder.
#SBATCH --job-name=shiftlab
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=1
#SBATCH --cpus-per-task=8
#SBATCH --time=04:00:00
#SBATCH --signal=B:USR1@180
#SBATCH --requeue
#SBATCH --open-mode=append
set -euo pipefail

mapfile -t nodes < <(scontrol show hostnames "$SLURM_JOB_NODELIST")
head=${nodes[0]}:$((7000 + SLURM_JOB_ID % 1000))
# Other users can reach these nodes' ports, so Ray gets a token that only this job knows.
RAY_AUTH_TOKEN=$(python -c 'import secrets; print(secrets.token_hex(32))')
export RAY_AUTH_TOKEN RAY_AUTH_MODE=token RAY_USAGE_STATS_ENABLED=0 RAY_worker_niceness=0
export RAY_GRACEFUL_SHUTDOWN_DRAIN_TIMEOUT_S=0  # the trials have saved their state by the time that Ray is ended
scratch=/tmp/shiftlab-$SLURM_JOB_ID-${SLURM_RESTART_COUNT:-0}  # short, as Ray keeps sockets there

start_ray() { # on one node, with more arguments for `ray start`
    # Without that file in its home, Ray asks cloud metadata addresses where it runs.
    srun --nodes=1 --ntasks=1 --cpus-per-task="$SLURM_CPUS_PER_TASK" --nodelist="$1" bash -c '
        mkdir -m 700 "$0" && echo "{}" > "$0/ray_bootstrap_config.yaml" || exit
        trap "rm -rf $0" EXIT
        HOME=$0 ray start --block --num-cpus="$SLURM_CPUS_PER_TASK" \
            --object-store-memory=2000000000 "$@" > /dev/null' "$scratch" "${@:2}" &
}

await_nodes() {
    for _ in {1..60}; do
        sleep 5
        joined=$(timeout 20 ray status --address "$head" 2> /dev/null | sed -n '/^Active/,/^Pending/p' | grep -c node_ || true)
        [ "$joined" -lt "$1" ] || return 0
    done
    echo "Only $joined of $1 nodes joined Ray." >&2
    return 1
}

# Shortly before the time limit, the trials save their checkpoints, and the job goes back into the queue.
driver="" out_of_time=""
trap 'out_of_time=yes; [ -z "$driver" ] || kill -TERM "$driver"' USR1

start_ray "${nodes[0]}" --head --port="${head#*:}" --temp-dir="$scratch" --include-dashboard=false
await_nodes 1
for node in "${nodes[@]:1}"; do start_ray "$node" --address="$head"; done
await_nodes "${#nodes[@]}"
if [ -n "$out_of_time" ]; then
    echo "The time limit left no time to train. Give a longer --time." >&2
    exit 1
fi

# Trials get the real home back, for logins and data.
export RAY_JOB_CONFIG_JSON_ENV_VAR="{\"runtime_env\": {\"env_vars\": {\"HOME\": \"$HOME\"}}}"
shiftlab run "$@" --address "$head" &
driver=$! status=0
wait "$driver" || status=$?
if [ -n "$out_of_time" ]; then
    status=0
    wait "$driver" || status=$?  # the signal ended the first wait
    [ "$status" -eq 0 ] || scontrol requeue "$SLURM_JOB_ID"
fi
exit "$status"
