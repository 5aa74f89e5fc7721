# Train on one look, on a few or on many, and test on looks that no arm has seen.
name: domain-randomisation
env: visual-cartpole
seeds: [0, 1, 2]
eval: {domains: ["look:1001-1100"]}
arms:
  one look: {train_domain: "look:1"}
  10 looks: {train_domain: "look:1-10"}
  1000 looks: {train_domain: "look:1-1000"}
