# DMC-GB2's six tasks, twelve test sets and agent settings. It needs a GPU, and the official colours and clips.
name: dmc-gb2
preset: paper
frames: 1M
seeds: [0, 1, 2, 3, 4]
warmup_steps: 2000
observation: {action_repeat: 2}
data: {colors: official, overlay: official}
sac:
  convolutions: [[32, 3, 2], [32, 3, 1], [32, 3, 1], [32, 3, 1]]
  pixels: zero_mean
  last_activation: true
  projection: 50
  batch_size: 256
  learning_rate: 5e-4
  updates_per_step: 0.5
  actor_every: 1
  target_encoder: false
  encoder_target_rate: 0.01
eval:
  curve_episodes: 0
  domains:
    - gb2:rotate_easy
    - gb2:rotate_hard
    - gb2:shift_easy
    - gb2:shift_hard
    - gb2:rotate_shift_easy
    - gb2:rotate_shift_hard
    - gb2:color_easy
    - gb2:color_hard
    - gb2:video_easy
    - gb2:video_hard
    - gb2:color_video_easy
    - gb2:color_video_hard
grid:
  env:
    - dmc/walker-walk
    - dmc/walker-stand
    - dmc/cheetah-run
    - dmc/finger-spin
    - dmc/cartpole-swingup
    - dmc/ball_in_cup-catch
arms:
  drq: {algorithm: drq}
  svea: {algorithm: svea, sac.strong: all}
  sada: {algorithm: sada}
