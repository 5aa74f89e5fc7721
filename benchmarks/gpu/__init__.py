"""The check of a GPU: `python -m benchmarks.gpu`. It needs no Ray. docs/clusters.md describes it."""
