"""Training through `shiftlab run`, beside the peers and the floor."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import torch
from torch.utils.flop_counter import FlopCounterMode

from benchmarks.peers.common import convolutions, projection
from benchmarks.running import in_process, through_run
from benchmarks.timing import Row, in_turns, matmul_peak, seconds
from shiftlab.agents.hardware import dedicate_process, uses_bf16
from shiftlab.settings.schema import Sac
from shiftlab.sweep.capacity import usable_cores
from support.training import agent_of, random_batch, settings_of

GIGAFLOP = {"svea": 185, "drq": 116}  # of a paper-preset update's convolutions
PRECISIONS = ("fp32", "bf16") if uses_bf16("auto", torch.device("cpu")) else ("fp32",)
ONE_CORE = {"resources.cpus": 1}
NOT_IN_PEERS = ("n_step", "layer_norm", "pixels", "motion_gain", "pooling", "muon_rate", "target_encoder")
PLAIN_SAC = {
    "algorithm": "sac",
    "warmup_steps": 20,
    "num_envs": 1,
    "sac": {name: getattr(Sac, name) for name in NOT_IN_PEERS} | {"actor_every": 1, "updates_per_step": 1},
    **ONE_CORE,
}


def paper(rounds: int) -> Iterator[Row]:
    cores = usable_cores()
    for algorithm, work in GIGAFLOP.items():
        given = {"preset": "paper", "algorithm": algorithm, "srm": True, "warmup_steps": 2, "resources.cpus": cores}
        ours = [partial(through_run, precision=precision, **given) for precision in PRECISIONS]
        peak, plain, *paces = in_turns(
            rounds, partial(matmul_peak, cores), partial(in_process, "loops:oracle", **given), *ours
        )
        for precision, pace in zip(PRECISIONS, paces, strict=True):
            yield {
                "whole step": f"{algorithm}+srm, {precision}",
                "seconds": f"{1 / pace:.2f}",
                "floors": f"{peak / work / pace:.2f}",
                "plain update, seconds": f"{1 / plain:.2f}",
                "its floors": f"{peak / work / plain:.2f}",
                "ratio": f"{pace / plain:.2f}×",
            }


def _beside(rounds: int, peers: dict[str, str], passes: tuple[int, int], given: dict[str, Any]) -> Iterator[Row]:
    """`passes` are the pictures that an agent step sends through the encoder, without and with gradients."""
    settings = settings_of(**given)
    encoder, width = convolutions(settings)
    encoder.append(projection(settings, width))
    with FlopCounterMode(display=False) as counter:
        features = encoder(torch.zeros(1, *settings.observation_shape))
        forward = counter.get_total_flops()
        features.sum().backward()
    work = (passes[0] * forward + passes[1] * counter.get_total_flops()) / 1e9
    theirs = [partial(in_process, f"peers.{function}", **given) for function in peers.values()]
    ours = [partial(through_run, precision=precision, **given) for precision in PRECISIONS]
    peak, *paces = in_turns(rounds, partial(matmul_peak, 1), *theirs, *ours)
    for precision, pace in zip(PRECISIONS, paces[len(peers) :], strict=True):
        yield {
            "agent steps a second": f"{settings.env}, {precision}",
            "Shiftlab": f"{pace:.0f}",
            **{name: f"{their_pace:.0f}" for name, their_pace in zip(peers, paces, strict=False)},
            "ratio": f"{pace / max(paces[: len(peers)]):.2f}×",
            "floors": f"{peak / work / pace:.1f}",
        }


def sac(rounds: int) -> Iterator[Row]:
    peers, batch = {"Stable-Baselines3": "sb3:sac", "TorchRL": "torch_rl:sac"}, settings_of().sac.batch_size
    for env in ("dmc/cartpole-swingup", "dmc/walker-walk"):
        yield from _beside(rounds, peers, (1 + 2 * batch, batch), PLAIN_SAC | {"env": env})


def ppo(rounds: int) -> Iterator[Row]:
    peers = {"Stable-Baselines3": "sb3:ppo", "stock RLlib": "stock_rllib:ppo"}
    for env in ("visual-cartpole", "procgen/starpilot"):
        given = {"env": env, "algorithm": "ppo", "frames": "100M", **ONE_CORE}
        yield from _beside(rounds, peers, (1, settings_of(**given).ppo.epochs), given)


def methods(rounds: int) -> Iterator[Row]:
    """What SRM and WAPPO cost over their baselines."""
    dedicate_process(1)
    for preset, algorithm, calls in (
        ("paper", "svea", 2),
        ("paper", "drq", 2),
        ("laptop", "svea", 40),
        ("laptop", "drq", 40),
    ):
        given = {"preset": preset, "algorithm": algorithm, "frames": 1000}
        agents = [agent_of(settings_of(**given, **srm)) for srm in ({}, {"srm.probability": 1})]
        timers = [partial(seconds, partial(each.update, random_batch(each.settings)), calls) for each in agents]
        in_turns(3 * (preset == "laptop"), *timers)  # each new size of ring builds its kernels once
        without, always = in_turns(2 * rounds + 1, *timers)
        extra = (always - without) * settings_of(srm=True).srm.probability
        yield {"cost": f"SRM's share of a {preset} {algorithm} update", "measured": f"{extra / (without + extra):.1%}"}
    for env in ("visual-cartpole", "procgen/starpilot"):
        runs = (partial(through_run, env=env, algorithm=name, frames="100M", **ONE_CORE) for name in ("ppo", "wappo"))
        plain, aligned = in_turns(rounds, *runs)
        yield {"cost": f"WAPPO over PPO on {env}", "measured": f"{plain / aligned:.2f}×"}
