observation: {size: 16}
eval: {episodes: 2, curve_episodes: 1}
arms:
  drq+srm:
    env: dmc/cartpole-swingup
    frames: 480
    warmup_steps: 40
    srm: true
    sac: {convolutions: [[4, 4, 4]], hidden: 8, batch_size: 8}
    eval: {domains: [color_hard], episodes: 1, every: 240}
  ppo:
    env: visual-cartpole
    frames: 512
    num_envs: 2
    ppo: {convolutions: [[4, 4, 4]], embedding: 8}
