# Does the laptop preset learn tasks that it was not tuned on?
name: laptop-tasks
algorithm: drq
eval: {domains: [color_hard]}
grid:
  env: [dmc/walker-stand, dmc/ball_in_cup-catch, dmc/walker-walk, dmc/finger-spin]
