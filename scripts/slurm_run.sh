#!/bin/bash
# Runs clusters/sweep.sbatch on a real Slurm of two test hosts, with a time limit that forces it to requeue. Needs root,
# iproute2, and Debian's slurmctld, slurmd and slurm-client. Each host has its own network, processes and /tmp, with no
# route out.
#   scripts/slurm_run.sh
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d /var/tmp/shiftlab-slurm.XXXX)
name=sl$$
declare -A init
trap 'kill -9 ${init[@]} 2> /dev/null || true; for h in one two; do ip netns del $name-$h; done; rm -rf $work' EXIT

export SLURM_CONF=$work/slurm.conf
cat > $SLURM_CONF <<END
ClusterName=test
SlurmctldHost=one
SlurmUser=root
AuthType=auth/none
CredType=cred/none
AuthInfo=cred_expire=10
ProctrackType=proctrack/linuxproc
StateSaveLocation=$work/state
SlurmdSpoolDir=/tmp/spool
SlurmdParameters=config_overrides
NodeName=one,two CPUs=1
PartitionName=all Nodes=ALL Default=YES
END
printf '127.0.0.1 localhost\n10.77.0.1 one\n10.77.0.2 two\n' > $work/hosts

ip netns add $name-one && ip netns add $name-two
ip -n $name-one link add eth0 type veth peer name eth0 netns $name-two
number=0
for host in one two; do
    number=$((number + 1))
    ip -n $name-$host address add 10.77.0.$number/24 dev eth0
    ip -n $name-$host link set lo up && ip -n $name-$host link set eth0 up
    nsenter --net=/run/netns/$name-$host unshare --pid --fork --kill-child --mount-proc --uts sh -c "
        hostname $host && mount --bind $work/hosts /etc/hosts
        for folder in /tmp /run /dev/shm; do mount -t tmpfs own \$folder; done
        [ $host = two ] || slurmctld
        slurmd -D 2> $work/$host.log & wait" &
    init[$host]=$!
    disown
done
sleep 5
on_login() { nsenter -t "$(pgrep -P ${init[one]})" -a env PATH=$root/.venv/bin:$PATH bash -c "cd $work; $1"; }

# An env that mostly waits, so that the sweep outlasts the limit on a machine of any speed. It also checks its home.
cp $root/examples/own_env.py $work
cat > $work/slow.py <<END
import os, time, gymnasium, own_env
def make():
    assert os.environ["HOME"] == "$HOME"
    return gymnasium.wrappers.TransformReward(own_env.make(), lambda reward: time.sleep(0.2) or reward)
END
echo '{env: "slow:make", frames: 700, warmup_steps: 100, seeds: [0, 1], sac: {updates_per_step: 0.05},
    observation: {size: 16}, eval: {episodes: 1, curve_episodes: 0}}' > $work/sweep.yaml

on_login "sbatch --cpus-per-task=1 --time=6 --signal=B:USR1@150 $root/clusters/sweep.sbatch sweep.yaml --out $work/out"
while [ -n "$(on_login 'squeue --noheader')" ]; do sleep 5; done
cat $work/slurm-1.out
on_login "scontrol show job 1" | grep -E 'JobState=COMPLETED|Restarts=[1-9]' | wc -l | grep -x 2
grep -q "^Stopped" $work/slurm-1.out
on_login "shiftlab status out" && test -s $work/out/report/index.html
echo "The job was requeued, and ended in one report."
