# Every zero-shot method of the SAC family, on the same frames. With the official data at hand, add:
#   data.colors=official eval.domains=color_hard,video_hard
name: baselines
env: dmc/cartpole-swingup
seeds: [0, 1, 2]
eval: {domains: [color_hard, synthetic_hard], curve_episodes: 0}
arms:
  drq: {algorithm: drq}
  sac: {algorithm: sac}
  rad: {algorithm: rad}
  curl: {algorithm: curl}
  pad: {algorithm: pad}
  pad_frozen: {algorithm: pad, options: {adapt: false}}
  soda: {algorithm: soda}
  svea: {algorithm: svea}
  sada: {algorithm: sada}
  drqv2: {algorithm: drqv2}
  sgqn: {algorithm: sgqn}
  madi: {algorithm: madi}
  simgrl: {algorithm: simgrl}
  pieg: {algorithm: pieg}
