"""The two presets, as differences from the defaults in schema.py."""

from typing import Any

from shiftlab.settings.catalog import BENCHMARK_EPISODES, env_kind
from shiftlab.settings.declaration import Family

_ACTION_REPEAT = {"finger": 2, "cartpole": 8}
_LAPTOP_EVALUATION = {"eval.episodes": 10, "eval.curve_episodes": 2}

_PAPER_SAC = {"sac.actor_in_burst": True, "sac.overlay_crop": True, "eval.episodes": BENCHMARK_EPISODES}

_LAPTOP_SAC = {
    "frames": 160_000,
    "warmup_steps": 500,
    "policy_averaging": 100,
    "observation.size": 32,
    "observation.render": "coarse",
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
    **_LAPTOP_EVALUATION,
}

# Its steps cost far less than updates, and fresh data is what keeps an agent with no augmentation from overfitting.
_LAPTOP_SAC_ON_DMC = {"frames": 500_000, "num_envs": 4, "sac.updates_per_step": 0.25}

_LAPTOP_PPO = {
    "num_envs": 32,
    "policy_averaging": 100,
    "observation.size": 32,
    "observation.render": "coarse",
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

_LAPTOP_CARTPOLE = {
    "frames": 1_200_000,
    "observation.action_repeat": 4,
    "observation.frame_stack": 2,  # with one frame, which shows no velocity, returns level off near 250
    "ppo.discount": 0.96,
    "ppo.learning_rate": 2e-3,
    "ppo.rollout_steps": 32,
    "ppo.minibatches": 4,
}


def preset_values(preset: str, env: str, family: Family, given: dict[str, Any]) -> dict[str, Any]:
    """Values by dotted key. `given` is consulted where one setting's default follows from another."""
    kind = env_kind(env)
    values: dict[str, Any] = {"observation.action_repeat": 1}
    if kind == "dmc":
        values["observation.action_repeat"] = _ACTION_REPEAT.get(env[4:].split("-")[0], 4)
    if env.startswith("dmc/quadruped-"):
        values["observation.camera"] = 2  # from camera 0 it covers a few pixels
    if preset == "paper":
        values["precision"] = "fp32"
    if given.get("srm.shape") == "square":
        values["srm.rounded"] = True
    if family == "sac":
        if preset == "paper":
            values |= _PAPER_SAC
        else:
            values |= _LAPTOP_SAC
            if kind == "dmc":
                values |= _LAPTOP_SAC_ON_DMC
            if kind == "dmc" and not given.keys() & {"srm.r1", "srm.r2", "srm.width"}:
                values |= {"srm.r1": 0.0, "srm.r2": 0.07}  # the paper's wider rings erase limbs one pixel wide
            if env.startswith("dmc/cartpole-"):
                values["sac.projection"] = 16
        return values

    levels, hard = given.get("procgen.protocol") == "levels", given.get("procgen.difficulty") == "hard"
    values |= {
        "frames": (200_000_000 if hard else 25_000_000) if kind == "procgen" else 1_000_000,
        "warmup_steps": 0,
        "num_envs": 64,
        "observation.size": 64,
        "observation.frame_stack": 3 if kind == "dmc" else 1,  # one frame shows no velocity
        "ppo.optimizer": "adam" if levels else "rmsprop",
    }
    if preset == "laptop":
        values |= _LAPTOP_PPO | {"frames": 400_000}
        if kind == "visual-cartpole":
            values |= _LAPTOP_CARTPOLE
        if kind == "dmc":  # every env holds a renderer
            values |= {"num_envs": 8, "ppo.rollout_steps": 128, "ppo.epochs": 6, **_LAPTOP_EVALUATION}
        if kind == "procgen":
            values |= {"frames": 1_000_000, "observation.size": 64, "num_envs": 64, "eval.episodes": 100}
    return values
