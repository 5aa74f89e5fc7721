resources: [storage.yaml, raycluster.yaml, rayjob.yaml]
configMapGenerator:
  - name: shiftlab-spec
    files: [sweep.yaml]
    options: {disableNameSuffixHash: true}
