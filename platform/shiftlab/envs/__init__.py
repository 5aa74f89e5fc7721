"""dm_control, Procgen, Visual Cartpole and users' own envs, in any domain.

An engine draws uint8 frames (H, W, 3). `PixelEnvs` stacks them into observations (3 · frame_stack, H, W).
"""
