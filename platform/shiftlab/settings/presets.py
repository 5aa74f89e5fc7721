"""The two presets, as differences from the defaults in schema.py. Suites and methods add their own."""

from typing import Any

from shiftlab.settings.declaration import Family
from shiftlab.settings.suite import Suite
from shiftlab.settings.typed_input import read_settings

_PAPER_SAC = {"sac.actor_in_burst": True, "sac.overlay_crop": True}

_LAPTOP_SAC = {
    "frames": 160_000,
    "warmup_steps": 500,
    "policy_averaging": 100,
    "observation.size": 32,
    "sac.convolutions": ((16, 4, 2), (32, 3, 2)),
    "sac.pooling": 3,
    "sac.pixels": "centered",
    "sac.motion_gain": 4.0,
    "sac.projection": 32,
    "sac.shared_projection": True,
    "sac.action_gain": 3.0,
    "sac.hidden": 128,
    "sac.layer_norm": True,
    "sac.batch_size": 64,
    "sac.discount": 0.95,
    "sac.n_step": 2,
    "sac.learning_rate": 2e-3,
    "sac.temperature": 0.5,
    "sac.temperature_rate": 3e-3,
    "sac.muon_rate": 5e-3,
    "sac.muon_every": 3,
    "sac.padding": 1,
    "sac.conv_kernel": 1,
    "sac.target_encoder": False,
    "sac.target_rate": 0.3,
    "sac.encoder_target_rate": 0.3,
    "eval.episodes": 10,
    "eval.curve_episodes": 2,
}

_ANY_PPO = {
    "frames": 1_000_000,
    "warmup_steps": 0,
    "num_envs": 64,
    "observation.size": 64,
    "observation.frame_stack": 1,
}

_LAPTOP_PPO = {
    "frames": 400_000,
    "num_envs": 32,
    "policy_averaging": 100,
    "observation.size": 32,
    "ppo.encoder": "plain",
    "ppo.embedding": 128,
    "ppo.rollout_steps": 64,
    "ppo.optimizer": "adam",
    "ppo.discount": 0.99,
    "ppo.learning_rate": 1e-3,
    "ppo.stem_layers": 3,
    "alignment.every": 4,
    "alignment.batch_size": 128,
    "alignment.source_batch": "random",
    "alignment.detach_source": True,
    "alignment.estimator": "matched",
    "alignment.critic_layers": 2,
    "alignment.critic_hidden": 64,
    "eval.episodes": 30,
    "eval.curve_episodes": 10,
}


def preset_values(preset: str, family: Family, suite: Suite, task: str, given: dict[str, Any]) -> dict[str, Any]:
    """Values by dotted key. `given` is consulted where one setting's default follows from another."""
    values: dict[str, Any] = {"observation.action_repeat": 1}
    if family == "ppo":
        values |= _ANY_PPO
    if preset == "paper":
        values |= {"precision": "fp32"} | (_PAPER_SAC if family == "sac" else {})
    else:
        values |= _LAPTOP_SAC if family == "sac" else _LAPTOP_PPO
    if given.get("srm.shape") == "square":
        values["srm.rounded"] = True
    return values | read_settings(suite.defaults(task, preset, family, given))
