# SECANT, which is meant for new backgrounds, beside its teacher. With the official clips, add video_hard.
name: recipe
env: dmc/cartpole-swingup
seeds: [0, 1, 2, 3, 4]
eval: {domains: [color_hard, synthetic_hard], curve_episodes: 0}
arms:
  drq: {algorithm: drq}
  secant: {algorithm: secant}
