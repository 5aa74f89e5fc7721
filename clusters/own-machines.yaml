# Machines that you reach by SSH, each with Python 3.14, make and rsync, and g++ if you use
# resources.compile. Fill in the addresses and the login, and run from the checkout's root:
#   ray submit --start clusters/own-machines.yaml platform/submit.py -- quickstart --out s3://BUCKET/PREFIX
cluster_name: shiftlab
auth_mode: token
provider:
  type: local
  head_ip: HEAD_ADDRESS
  worker_ips: [WORKER_ADDRESS]
auth:
  ssh_user: USER
  ssh_private_key: ~/.ssh/shiftlab # Ray copies it to the head, so make one for this cluster alone

file_mounts: {~/shiftlab: .}
rsync_exclude: [.git, .venv, /results]
rsync_filter: [.gitignore]
setup_commands:
  - make -C ~/shiftlab setup
  - grep -q shiftlab/.venv ~/.bashrc || echo 'export PATH=~/shiftlab/.venv/bin:$PATH' >> ~/.bashrc

# Ray's own start commands begin with `ray stop`, which would end everyone's Ray on these machines. These leave a
# running cluster alone, so `--start` copies your changes without disturbing a sweep. Ray's second autoscaler
# never starts the workers of a fixed list, so they choose the first.
head_start_ray_commands:
  - >-
    pgrep -u "$(id -u)" -f '^[^ ]*gcs_server .*--gcs_server_port=6379' > /dev/null ||
    RAY_enable_autoscaler_v2=0 ray start --head --port=6379 --dashboard-host=127.0.0.1 --disable-usage-stats
    --autoscaling-config=~/ray_bootstrap_config.yaml
worker_start_ray_commands:
  - >-
    pgrep -u "$(id -u)" -f "^[^ ]*raylet .*--gcs-address=$RAY_HEAD_IP:6379" > /dev/null ||
    ray start --address=$RAY_HEAD_IP:6379 --disable-usage-stats
