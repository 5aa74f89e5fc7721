# Ways to reach a new look of Visual Cartpole: train in many looks, align with its pictures, or fine-tune on its rewards.
# For `adapt`, follow the run with: shiftlab adapt results/several-looks --target target
name: several-looks
env: visual-cartpole
seeds: [0, 1, 2]
looks: {source: 1, target: 7354}
eval: {curve_episodes: 0}
arms:
  ppo: {algorithm: ppo}
  drac: {algorithm: drac, options: {augmentation: color_jitter}}
  randomised: {algorithm: ppo, train_domain: "look:1-8"}
  misa: {algorithm: misa, train_domain: "look:1-8"}
  reptile: {algorithm: reptile, train_domain: "look:1-8"}
  wappo: {algorithm: wappo}
