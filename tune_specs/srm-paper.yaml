# The SRM paper's comparison at the DMControl Generalization Benchmark's settings. It needs GPUs, and the data from:
#   shiftlab data color_hard video_easy video_hard
name: srm-paper
preset: paper
seeds: [0, 1, 2, 3, 4]
data: {colors: official}
eval: {domains: [color_hard, video_easy, video_hard]}
grid:
  env: [dmc/walker-walk, dmc/walker-stand, dmc/cartpole-swingup, dmc/ball_in_cup-catch, dmc/finger-spin]
baseline: drq
arms:
  sac: {algorithm: sac}
  sac+srm: {algorithm: sac, srm: true}
  drq: {algorithm: drq}
  drq+srm: {algorithm: drq, srm: true}
  svea: {algorithm: svea}
  svea+srm: {algorithm: svea, srm: true}
