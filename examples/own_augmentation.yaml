# A toy task, so that it ends in minutes. For a real one: env=dmc/cartpole-swingup frames=500k eval.domains=color_hard
env: own_env:make
frames: 1500
algorithm: svea
seeds: [0, 1, 2]
eval: {domains: ["look:1-100"]}
arms:
  svea+srm: {srm: true}
  svea+gains: {sac.strong: "own_augmentation:channel_gains"}
