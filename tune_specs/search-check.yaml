# Does halving find the cell that the whole grid would? The grid is cheap enough to run whole too: see docs/search.md.
name: search-check
env: visual-cartpole
frames: 180k
seeds: [0, 1]
eval: {curve_episodes: 0}
search: halving
grid:
  ppo.learning_rate: [1e-4, 3e-4, 1e-3, 3e-3, 1e-2, 3e-2]
  ppo.discount: [0.9, 0.97, 0.99]
