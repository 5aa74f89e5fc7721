# Which ring, and what to fill it with? Cells with r1 >= r2 are dropped.
name: srm-radii
env: dmc/cartpole-swingup
seeds: [0, 1, 2]
eval:
  validation: color_easy # the best cell is chosen here, so that the test domains stay unseen
  domains: [color_hard, synthetic_hard]
arms:
  sac: {algorithm: sac}
  sac+srm:
    algorithm: sac
    grid: &rings
      srm.strategy: [erase, noise, swap]
      srm.r1: [0.0, 0.1, 0.2]
      srm.r2: [0.1, 0.3, 0.5]
  svea: {algorithm: svea}
  svea+srm:
    algorithm: svea
    grid: *rings
