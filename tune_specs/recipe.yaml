# The masker, which is meant for new backgrounds, beside DrQ and SECANT. With the official data at hand, add:
#   data.colors=official eval.domains=color_hard,video_hard
name: recipe
env: dmc/cartpole-swingup
seeds: [0, 1, 2, 3, 4]
eval: {domains: [color_hard, synthetic_hard], curve_episodes: 0}
arms:
  drq: {algorithm: drq}
  masker: {algorithm: masker}
  privileged_masker: {algorithm: privileged_masker}
  secant: {algorithm: secant}
