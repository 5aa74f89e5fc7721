# An on-demand head, and spot GPU workers that start when trials wait and end when idle. Fill in the image, and
# create the two instance profiles as aws/roles.yaml says. Then run from the checkout's root:
#   ray submit --start clusters/aws-spot.yaml platform/submit.py -- srm-radii resources.gpus=0.25 --out s3://BUCKET/PREFIX
cluster_name: shiftlab
auth_mode: token
max_workers: 8
idle_timeout_minutes: 5
provider:
  type: aws
  region: us-west-2
  cache_stopped_nodes: false
auth:
  ssh_user: ubuntu

head_node_type: head
available_node_types:
  head:
    resources: {CPU: 0} # it only drives
    node_config:
      InstanceType: m6i.xlarge
      ImageId: &image IMAGE_ID # Ubuntu 24.04 with NVIDIA's driver, such as a Deep Learning Base AMI
      BlockDeviceMappings: &disk [{DeviceName: /dev/sda1, Ebs: {VolumeSize: 150}}]
      IamInstanceProfile: {Name: shiftlab-head} # it needs iam:PassRole for the workers' role
  spot-gpu:
    min_workers: 0
    max_workers: 8
    resources: {}
    node_config:
      InstanceType: g6.2xlarge
      ImageId: *image
      BlockDeviceMappings: *disk
      InstanceMarketOptions: {MarketType: spot}
      IamInstanceProfile: {Name: shiftlab-worker}

file_mounts: {~/shiftlab: .}
rsync_exclude: [.git, .venv, /results]
rsync_filter: [.gitignore]
setup_commands:
  - sudo apt-get update -qq && sudo apt-get install -qq -y g++ make pipx
  - pipx run uv python install 3.14 # Ubuntu 24.04 has an older one
  - make -C ~/shiftlab setup PYTHON=$HOME/.local/bin/python3.14
  - grep -q shiftlab/.venv ~/.bashrc || echo 'export PATH=~/shiftlab/.venv/bin:$PATH' >> ~/.bashrc
head_setup_commands:
  - pip install boto3

# These leave a running cluster alone, so `--start` copies your changes without disturbing a sweep.
head_start_ray_commands:
  - >-
    pgrep -x gcs_server > /dev/null ||
    ray start --head --port=6379 --dashboard-host=127.0.0.1 --disable-usage-stats
    --autoscaling-config=~/ray_bootstrap_config.yaml
worker_start_ray_commands:
  - pgrep -x raylet > /dev/null || ray start --address=$RAY_HEAD_IP:6379 --disable-usage-stats
