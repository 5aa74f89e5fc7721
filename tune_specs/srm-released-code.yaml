# SRM as its paper describes it, beside the two masks in its authors' released code.
name: srm-released-code
env: dmc/cartpole-swingup
algorithm: drq
seeds: [0, 1, 2]
eval: {domains: [color_hard, synthetic_hard]}
arms:
  drq: {}
  paper: {srm: {r1: [0, 0.5], r2: [0, 0.5]}}
  code-circle:
    srm: {strategy: erase, width: [0, 0.035], successor: independent}
  code-square:
    srm: {strategy: erase, width: [0, 0.05], successor: independent, shape: square}
