"""Reading users' photos, videos and arrays, and the official data sets."""
