# Does WAPPO hold on looks that nobody chose? These 20 pairs were drawn at random once its settings were fixed.
name: wappo-pairs
env: visual-cartpole
eval: {episodes: 100, curve_episodes: 0}
grid:
  looks:
    - {source: 52968, target: 58954}
    - {source: 19920, target: 54795}
    - {source: 73468, target: 92604}
    - {source: 75115, target: 68612}
    - {source: 66872, target: 50373}
    - {source: 21175, target: 44399}
    - {source: 60468, target: 12603}
    - {source: 86553, target: 88736}
    - {source: 73531, target: 29182}
    - {source: 36793, target: 65898}
    - {source: 35629, target: 17424}
    - {source: 96525, target: 18084}
    - {source: 55475, target: 62841}
    - {source: 74472, target: 76050}
    - {source: 86792, target: 90713}
    - {source: 75086, target: 71472}
    - {source: 43217, target: 23359}
    - {source: 44715, target: 77062}
    - {source: 10720, target: 10804}
    - {source: 26533, target: 58246}
arms:
  ppo: {algorithm: ppo}
  wappo: {algorithm: wappo}
