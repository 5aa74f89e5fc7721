# A baseline and an SRM arm, side by side on two cores. Add seeds for error bars: 'seeds=[0, 1, 2]'.
name: quickstart
env: dmc/cartpole-swingup
eval: {domains: [color_easy, color_hard]}
arms:
  drq: {algorithm: drq}
  drq+srm:
    algorithm: drq
    # The best ring of srm-bands. At 32 pixels the pole is one pixel wide, and wider rings slow learning.
    srm: {strategy: noise, r1: 0, r2: 0.07}
