"""Commands that look at a machine or a spec, and train nothing."""
