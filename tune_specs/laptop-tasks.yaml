# Does SRM's gain carry over to tasks that the laptop preset was not tuned on?
# With the official data at hand, add: data.colors=official
name: laptop-tasks
seeds: [0, 1, 2]
eval: {domains: [color_hard], curve_episodes: 0}
grid:
  env: [dmc/walker-stand, dmc/ball_in_cup-catch, dmc/walker-walk, dmc/finger-spin]
arms:
  drq: {algorithm: drq}
  drq+srm: {algorithm: drq, srm: true}
