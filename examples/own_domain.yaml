env: visual-cartpole
eval: {domains: ["own_domain:smudge"]}
