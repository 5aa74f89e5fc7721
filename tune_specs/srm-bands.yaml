# Does the band from `shiftlab spectrum`, 0 to 0.07 for color_easy, predict the best ring? Balancing is learnt soonest.
name: srm-bands
env: dmc/cartpole-balance
algorithm: drq
frames: 128k
seeds: [100, 101, 102]
eval: {validation: color_easy, domains: [color_hard], curve_episodes: 0}
arms:
  drq: {}
  drq+paper_radii: {srm: {r1: [0, 0.5], r2: [0, 0.5]}}
  drq+ring:
    grid:
      srm.strategy: [erase, noise]
      srm.r1: [0, 0.1]
      srm.r2: [0.07, 0.25]
