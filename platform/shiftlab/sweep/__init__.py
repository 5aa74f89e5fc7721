"""From a spec to finished trials: grids, checks, the Tune driver, and mirrors for TensorBoard and W&B."""
