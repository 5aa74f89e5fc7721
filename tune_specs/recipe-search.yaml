# Which recipe to try at length? Its task, seeds and domains are not those that the chosen one is reported on.
name: recipe-search
env: dmc/cartpole-balance
frames: 128k
seeds: [100]
eval: {domains: [color_easy, synthetic_easy], curve_episodes: 0}
arms:
  drq: {algorithm: drq}
  drq+swap:
    algorithm: drq
    srm: {strategy: swap, swap_from: target, r1: 0, r2: 0.25}
    target: {domain: synthetic_easy}
  svea:
    algorithm: svea
    grid: {sac.strong: [conv, overlay, moving_overlay, mixed]}
  sada: {algorithm: sada, sac.strong: mixed}
