env: own_env:make
frames: 1500
eval: {domains: ["look:1", "noise:0.5"]}
