"""From a spec to finished trials: grids, checks, and the Tune driver."""
