env: dmc/cartpole-swingup
algorithm: svea
eval: {domains: [color_hard]}
arms:
  svea+srm: {srm: true}
  gains: {sac.strong: "own_augmentation:channel_gains"}
