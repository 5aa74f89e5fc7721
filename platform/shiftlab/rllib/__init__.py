"""Shiftlab's agents as RLlib algorithms on the new API stack."""

import importlib
from typing import Any

from shiftlab.native import isolate_triton

isolate_triton()  # importing RLlib loads dm_control's renderer, whatever the env

__all__ = [
    "CURLConfig",
    "DrACConfig",
    "DrQConfig",
    "DrQV2Config",
    "MISAConfig",
    "MaDiConfig",
    "MaskerConfig",
    "PADConfig",
    "PIEGConfig",
    "PPOConfig",
    "PixelConfig",
    "PrivilegedMaskerConfig",
    "RADConfig",
    "RDRConfig",
    "ReptileConfig",
    "SACConfig",
    "SADAConfig",
    "SECANTConfig",
    "SGQNConfig",
    "SODAConfig",
    "SVEAConfig",
    "SimGRLConfig",
    "TargetBuffer",
    "WAPPOConfig",
]


def __getattr__(name: str) -> Any:
    # On demand, because a target buffer's process needs neither RLlib nor torch.
    if name not in __all__:
        raise AttributeError(f"module 'shiftlab.rllib' has no attribute {name!r}")
    return getattr(
        importlib.import_module(f"{__name__}.{'target_buffer' if name == 'TargetBuffer' else 'config'}"), name
    )
