# The Distracting Control Suite and DMC-GB2, at laptop size. It needs the official data. In place of DAVIS, any folder
# of clips can stand in: data.davis=FOLDER
name: newer-shifts
env: dmc/cartpole-swingup
data: {colors: official}
eval:
  episodes: 5
  curve_episodes: 0
  domains:
    - distracting:0.1
    - distracting:0.2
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
arms:
  drq: {algorithm: drq}
  drq+srm: {algorithm: drq, srm: true}
  sada: {algorithm: sada}
  masker: {algorithm: masker}
