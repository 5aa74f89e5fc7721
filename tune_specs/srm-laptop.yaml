# The SRM paper's comparison at laptop size. With the official data at hand, add:
#   data.colors=official eval.domains=color_hard,video_hard
name: srm-laptop
env: dmc/cartpole-swingup
seeds: [0, 1, 2, 3, 4]
eval: {domains: [color_hard, synthetic_hard], curve_episodes: 0}
arms:
  drq: {algorithm: drq}
  drq+srm: {algorithm: drq, srm: true}
  svea: {algorithm: svea}
  svea+srm: {algorithm: svea, srm: true}
  sac: {algorithm: sac}
  sac+srm: {algorithm: sac, srm: true}
  drq+rows: {algorithm: drq, sac: {pixels: rows, motion_gain: 2}}
  drq+paper_radii: {algorithm: drq, srm: {r1: [0, 0.5], r2: [0, 0.5]}}
