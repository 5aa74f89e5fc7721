"""Networks, losses, replay, rollouts and one update step per family.

An observation is uint8 (3 · frame_stack, H, W), oldest frame first. Augmentations and encoders take it as float in
[0, 1]. Continuous actions lie in [−1, 1] until they reach the env.
"""

from shiftlab.native import isolate_triton

isolate_triton()  # a user's own code may have loaded a renderer already
