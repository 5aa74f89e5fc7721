# A Jaco arm reaches for a red ball, and knows the angles of its joints. With the official clips, add video_hard.
name: manipulation
env: manipulation/reach_site
observation: {vector: jaco_arm/joints_pos}
seeds: [0, 1, 2]
eval: {domains: [color_hard, synthetic_hard, "camera_aim:0.5", "lighting:0.5"], episodes: 20, curve_episodes: 0}
arms:
  drq: {algorithm: drq}
  drq+srm: {algorithm: drq, srm: true}
  masker: {algorithm: masker}
