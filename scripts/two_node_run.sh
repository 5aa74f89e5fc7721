#!/bin/bash
# Runs a grid through the real `ray submit` on two test hosts, and kills the worker on the way. Needs root, iproute2,
# openssh-server and rsync. Each host has its own network, processes, home and /tmp, with no route out. The two share
# only the read-only virtual environment, and a stand-in S3 server on a third host, the "laptop".
#   scripts/two_node_run.sh
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d /var/tmp/shiftlab-hosts.XXXX)
name=sl$$
declare -A init
trap 'kill -9 ${init[@]} 2> /dev/null; for h in laptop head worker; do ip netns del $name-$h; done; rm -rf $work' EXIT

ssh-keygen -q -N "" -t ed25519 -f $work/key
ssh-keygen -q -N "" -t ed25519 -f $work/host-key
cat > $work/bashrc <<END
export PATH=$root/.venv/bin:\$PATH AWS_ENDPOINT_URL=http://10.77.0.1:5000 AWS_EC2_METADATA_DISABLED=true
export AWS_ACCESS_KEY_ID=test AWS_SECRET_ACCESS_KEY=test RAY_USAGE_STATS_ENABLED=0 RAY_OVERRIDE_RESOURCES='{"CPU": 1}'
END

printf '127.0.0.1 localhost\n10.77.0.1 laptop\n10.77.0.2 head\n10.77.0.3 worker\n' > $work/hosts
number=0
for host in laptop head worker; do
    number=$((number + 1))
    ip netns add $name-$host
    ip -n $name-$host link set lo up
    if [ $host = laptop ]; then
        ip -n $name-laptop link add eth0 type bridge
    else
        ip -n $name-laptop link add $host up master eth0 type veth peer name eth0 netns $name-$host
    fi
    ip -n $name-$host address add 10.77.0.$number/24 dev eth0
    ip -n $name-$host link set eth0 up
    mkdir -p $work/$host/{home/.ssh,tmp}
    cp $work/key.pub $work/$host/home/.ssh/authorized_keys
    cp $work/bashrc $work/$host/home/.bashrc
    # Python itself may live in root's home. The nodes must not see this checkout's source.
    python=$(dirname "$(dirname "$(realpath $root/.venv/bin/python)")")
    ip netns exec $name-$host unshare --pid --fork --kill-child --mount-proc --uts sh -c "
        hostname $host && mount --bind $work/hosts /etc/hosts
        mkdir -p $work/$host/home${python#/root} && mount --bind $python $work/$host/home${python#/root}
        mount --rbind $work/$host/home /root && mount --bind $work/$host/tmp /tmp
        mount -t tmpfs shm /dev/shm && mount -t tmpfs run /run && mkdir /run/sshd
        [ $host = laptop ] || mount -t tmpfs hidden $root/platform
        exec /usr/sbin/sshd -D -f /dev/null -h $work/host-key -o StrictModes=no -o UsePAM=yes" &
    init[$host]=$!
    disown
done
sleep 2
on() { nsenter -t "$(pgrep -P ${init[$1]})" -a env -i HOME=/root PATH=/usr/bin:/bin bash -c ". ~/.bashrc; $2"; }
on_laptop() { on laptop "$1"; }
on_head() { on head "cd ~/shiftlab; export PYTHONPATH=~/shiftlab/platform; $1 2>&1 || true"; }

# The user's checkout: the shipped cluster file filled in, a plug-in, and a local change that every trial records.
checkout=$work/laptop/home/checkout
mkdir $checkout && git -C $root ls-files -z | rsync -a --from0 --files-from=- $root $checkout
sed -i "s/HEAD_ADDRESS/10.77.0.2/; s/WORKER_ADDRESS/10.77.0.3/; s/USER/root/; s|~/.ssh/shiftlab|$work/key|
        s/make -C .*/'true'/; /grep -q shiftlab/d" $checkout/clusters/own-machines.yaml
sed -i 's/hardware = f"/hardware = f"locally changed, on {platform.node()}: /' $checkout/platform/shiftlab/sweep/trial_run.py
cat > $checkout/examples/grid.yaml <<END
{env: "own_env:make", frames: 1200, warmup_steps: 100, observation: {size: 16}, checkpoint: {every_seconds: 3},
 eval: {domains: ["look:1"]}, grid: {srm.strategy: [erase, swap]}}
END

on_laptop "moto_server -H 10.77.0.1 > /dev/null 2>&1" &
sleep 8
on_laptop "python -c 'import boto3; boto3.client(\"s3\", region_name=\"us-east-1\").create_bucket(Bucket=\"lab\")'"
on_laptop "cd ~/checkout; ray submit --start clusters/own-machines.yaml platform/submit.py -- \
    examples/grid.yaml 'seeds=[0, 1, 2]' --out s3://lab/grid" < /dev/null &
submit=$!

machines="from shiftlab.store.records import *
for t in Sweep.read(Location('s3://lab/grid')).trials():
    print(t.label, (p := t.progress()).state, p.frames, p.machine.get('device'))"
worker_is_busy() { on_laptop "python -c \"$machines\"" 2> /dev/null | grep -E 'running [3-6].. .* on worker'; }
until worker_is_busy; do kill -0 $submit && sleep 2 || exit 1; done
on_head "shiftlab run quickstart --address auto --out /tmp/unshared" | grep "cannot see"
until worker_is_busy; do kill -0 $submit && sleep 2 || exit 1; done
echo "Killing the worker node."
kill -9 ${init[worker]}
wait $submit
on_laptop "shiftlab status s3://lab/grid; python -c \"$machines\""

# The same cluster through Ray's job server.
on_head "ray job submit --address http://127.0.0.1:8265 --working-dir examples -- \
    PYTHONPATH=/root/shiftlab/platform shiftlab run own_domain.yaml frames=4k --address auto --out s3://lab/job" |
    grep "^Report"
