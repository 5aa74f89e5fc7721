# The question of srm-radii, answered by a search. The rings suit the laptop preset's 32 pixels, and include its own.
# With the official data at hand, add:
#   data.colors=official eval.domains=color_hard,video_hard
name: srm-search
env: dmc/cartpole-swingup
seeds: [0, 1, 2]
eval:
  validation: color_easy
  domains: [color_hard, synthetic_hard]
  curve_episodes: 0
search: {method: halving, reduction: 4, seeds: [100]}
arms:
  sac: {algorithm: sac}
  sac+srm:
    algorithm: sac
    grid: &rings
      srm.strategy: [erase, noise, swap]
      srm.r1: [0.0, 0.07]
      srm.r2: [0.07, 0.15, 0.3]
  svea: {algorithm: svea}
  svea+srm:
    algorithm: svea
    grid: *rings
