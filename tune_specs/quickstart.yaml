# A baseline and an SRM arm, side by side on two cores. Add seeds for error bars: 'seeds=[0, 1, 2]'.
name: quickstart
env: dmc/cartpole-swingup
eval: {domains: [color_easy, color_hard]}
arms:
  drq: {algorithm: drq}
  drq+srm:
    algorithm: drq
    # At 32 pixels the pole is one pixel wide. The paper's radii, up to 0.5, often erase it and slow learning.
    srm: {r1: [0, 0.1], r2: [0, 0.1]}
