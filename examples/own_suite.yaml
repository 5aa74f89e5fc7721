options: {width: 4}
eval: {domains: ["look:night", "look:night+noise:0.5"]}
grid:
  env: ["own_suite:Corridors/approach", "own_suite:Corridors/avoid"]
arms:
  drq: {algorithm: drq}
  svea: {algorithm: svea}
