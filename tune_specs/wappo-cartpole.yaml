# PPO against RDR and WAPPO over the paper's five pairs of looks. Too large a weight (λ) ruins the source return.
# For one pair: looks.source=1543 looks.target=7354
name: wappo-cartpole
env: visual-cartpole
grid:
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
    grid: {alignment.weight: [3, 10]}
  wappo+srm:
    algorithm: wappo
    srm: true
