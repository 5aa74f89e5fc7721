"""The same physical states, drawn in several domains."""

from collections.abc import Sequence

import numpy as np
from gymnasium.spaces import Space

from shiftlab.agents.rollouts import Collector
from shiftlab.envs.pixel_envs import PixelEnvs
from shiftlab.seeding import derive_seed
from shiftlab.settings.schema import Settings


def paired_frames(
    settings: Settings, domains: Sequence[str], episodes: int, steps: int, seed: int = 0, for_scoring: bool = False
) -> tuple[dict[str, np.ndarray], Space]:
    """Per domain, (episodes, steps, H, W, 3) frames under the same random actions. Also the action space."""
    frames = {}
    with PixelEnvs(settings, for_scoring=for_scoring) as envs:
        for domain in domains:
            envs.use(domain)
            collectors = (Collector(envs, range(1), derive_seed(seed, "paired", index)) for index in range(episodes))
            played = [collector.collect(collector.act_randomly, 0, steps).observations for collector in collectors]
            frames[domain] = np.stack(played)[:, 1:, 0, -3:].transpose(0, 1, 3, 4, 2)
        return frames, envs.action_space
