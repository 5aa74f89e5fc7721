resources: [../base]
images:
  - {name: shiftlab, newName: registry.example.com/shiftlab, newTag: 0.1.0-cpu}
