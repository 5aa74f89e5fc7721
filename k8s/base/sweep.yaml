# The spec that the RayJob runs. Put yours here, and list its plug-ins beside it in kustomization.yaml.
env: dmc/cartpole-swingup
seeds: [0, 1, 2]
eval: {domains: [color_hard]}
arms:
  drq: {}
  drq+srm: {srm: true}
