# The WAPPO paper's Procgen comparison: one look with endless layouts. It needs GPUs.
# For a laptop: preset=laptop env=procgen/starpilot looks.source=1543 looks.target=7354
name: wappo-procgen
preset: paper
grid:
  env: [procgen/climber, procgen/fruitbot, procgen/ninja, procgen/starpilot]
  looks:
    - {source: 1543, target: 7354}
    - {source: 7991, target: 9570}
    - {source: 3671, target: 6317}
    - {source: 2336, target: 6187}
    - {source: 6420, target: 8430}
arms:
  ppo: {algorithm: ppo}
  rdr: {algorithm: rdr}
  wappo:
    algorithm: wappo
    grid: {alignment.weight: [1, 10]}
