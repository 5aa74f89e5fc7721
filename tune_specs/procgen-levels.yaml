# Procgen's standard protocol: train on 200 easy levels, test on all. It needs GPUs.
name: procgen-levels
preset: paper
procgen: {protocol: levels}
seeds: [0, 1, 2]
grid:
  env: [procgen/coinrun, procgen/starpilot]
arms:
  ppo: {algorithm: ppo}
  ppo+srm: {algorithm: ppo, srm: true}
