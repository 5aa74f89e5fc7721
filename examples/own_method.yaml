# A toy task, so that it ends in minutes. For a real one:
#   env=dmc/cartpole-swingup frames=500k eval.validation=color_easy eval.domains=color_hard
env: own_env:make
frames: 1500
seeds: [0, 1, 2]
eval: {validation: "look:101-200", domains: ["look:1-100"]}
arms:
  svea: {algorithm: svea}
  svea+consistency:
    algorithm: own_method:ConsistentSVEA
    grid: {options.weight: [0.1, 1]}
