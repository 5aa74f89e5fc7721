# A baseline and an SRM arm, side by side on two cores. Add seeds for error bars: 'seeds=[0, 1, 2]'.
name: quickstart
env: dmc/cartpole-swingup
eval: {domains: [color_easy, color_hard]}
arms:
  drq: {algorithm: drq}
  drq+srm: {algorithm: drq, srm: true}
