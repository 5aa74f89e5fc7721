resources: [../base]
images:
  - {name: shiftlab, newName: registry.example.com/shiftlab, newTag: 0.1.0-cuda}
patches:
  - target: {kind: RayCluster}
    patch: |
      - op: replace
        path: /spec/workerGroupSpecs/0/template/spec/containers/0/resources/limits
        value: {cpu: "4", memory: 32Gi, nvidia.com/gpu: "1"}
      - op: add
        path: /spec/workerGroupSpecs/0/template/spec/tolerations
        value: [{key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}]
  - target: {kind: RayJob}
    patch: |
      - op: replace
        path: /spec/entrypoint
        value: shiftlab run /spec/sweep.yaml resources.gpus=0.25 --address auto --out /results/sweep
