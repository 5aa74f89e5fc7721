"""An env in Gymnasium's registry."""

import gymnasium
import numpy as np

from support.toys import Sides


class Rendered(Sides):
    """As the envs in Gymnasium's registry are: it observes a state, and draws only when asked."""

    metadata = {"render_modes": ["rgb_array"]}
    observation_space = gymnasium.spaces.Box(-1, 1, (1,))

    def __init__(self, render_mode):
        super().__init__(0, discrete=True)
        self.render_mode = render_mode

    def show(self):
        self.frame = super().show()
        return np.float32([self.side])

    def render(self):
        return self.frame


gymnasium.register("Sides-v0", Rendered)
