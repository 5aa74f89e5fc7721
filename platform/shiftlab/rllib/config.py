"""One AlgorithmConfig per method. `training` takes a spec's settings, nested or as `tune` search spaces."""

from dataclasses import asdict
from typing import Self

from shiftlab.rllib.algorithm import PixelAlgorithm
from shiftlab.rllib.base_config import SettingsConfig
from shiftlab.settings.schema import Settings


class PixelConfig(SettingsConfig):
    """For any method: `PixelConfig("my_module:MyMethod")`."""

    method: str | None = None

    def __init__(self, algorithm: str | None = None) -> None:
        super().__init__(PixelAlgorithm)
        self.algorithm = algorithm or self.method

    @classmethod
    def of(cls, settings: Settings) -> Self:
        config = cls().environment(settings.env).env_runners(num_env_runners=settings.resources.runners)
        config.resolved = asdict(settings)
        return config.learners(num_gpus_per_learner=settings.resources.gpus)


class SACConfig(PixelConfig):
    method = "sac"


class RADConfig(PixelConfig):
    method = "rad"


class DrQConfig(PixelConfig):
    method = "drq"


class SVEAConfig(PixelConfig):
    method = "svea"


class SADAConfig(PixelConfig):
    method = "sada"


class SECANTConfig(PixelConfig):
    method = "secant"


class PPOConfig(PixelConfig):
    method = "ppo"


class RDRConfig(PixelConfig):
    method = "rdr"


class WAPPOConfig(PixelConfig):
    method = "wappo"


class CURLConfig(PixelConfig):
    method = "curl"


class PADConfig(PixelConfig):
    method = "pad"


class SODAConfig(PixelConfig):
    method = "soda"


class DrQV2Config(PixelConfig):
    method = "drqv2"


class SGQNConfig(PixelConfig):
    method = "sgqn"


class MaDiConfig(PixelConfig):
    method = "madi"


class SimGRLConfig(PixelConfig):
    method = "simgrl"


class PIEGConfig(PixelConfig):
    method = "pieg"


class DrACConfig(PixelConfig):
    method = "drac"


class MISAConfig(PixelConfig):
    method = "misa"


class ReptileConfig(PixelConfig):
    method = "reptile"


class MaskerConfig(PixelConfig):
    method = "masker"


class PrivilegedMaskerConfig(PixelConfig):
    method = "privileged_masker"
