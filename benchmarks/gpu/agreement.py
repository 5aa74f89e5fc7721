"""A few updates of every method on the device, against the same on the CPU."""

import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from torch.overrides import TorchFunctionMode

from benchmarks.timing import Row
from shiftlab.agents.resnet import ResNetStart
from shiftlab.settings.declaration import METHODS, find_method
from shiftlab.settings.resolve import resolve
from shiftlab.settings.typed_input import read_settings
from shiftlab.training import Trainer

TOLERANCE = 0.02  # of a loss's size, or of 1 if it is smaller
_OF_SAC = {"env": "dmc/cartpole-swingup", "frames": 256, "warmup_steps": 16, "sac.batch_size": 8}
_OF_PPO = {"env": "visual-cartpole", "frames": 512, "num_envs": 4, "ppo.rollout_steps": 8, "target.size": 64}


class DrawingOnTheCpu(TorchFunctionMode):
    """A card's generators give other numbers than the CPU's. Here, each has a twin on the CPU that draws for it."""

    def __init__(self) -> None:
        super().__init__()
        self.twins: dict[int, torch.Generator] = {}

    def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if (generator := kwargs.get("generator")) is None:
            return function(*args, **kwargs)
        seed = generator.initial_seed()
        twin = {"generator": self.twins.setdefault(seed, torch.Generator().manual_seed(seed))}
        on_the_cpu = [each.cpu() if isinstance(each, torch.Tensor) else each for each in args]
        return function(*on_the_cpu, **kwargs | twin | ({"device": "cpu"} if "device" in kwargs else {})).to(
            generator.device
        )


def _losses(given: dict[str, Any], device: torch.device) -> dict[str, float]:
    settings = resolve(read_settings(given | {"resources.gpus": int(device.type == "cuda")}))
    exact = torch.backends.cudnn.flags(enabled=True, allow_tf32=False)
    with exact, DrawingOnTheCpu(), Trainer(settings, overlay_count=8) as trainer:
        trainer.train()
        return trainer.agent.diagnostics()


def rows(device: torch.device) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as weights:
        safetensors.torch.save_file(ResNetStart(4).state_dict(), Path(weights, "model.safetensors"))
        for name in METHODS:
            given = {"algorithm": name, "srm": True, "precision": "fp32", "options.weights": weights}
            given |= _OF_SAC if find_method(name).family == "sac" else _OF_PPO | {"train_domain": "look:1-2"}
            expected = _losses(given, torch.device("cpu"))
            try:
                found = _losses(given, device)
            except Exception as error:  # the other methods should still be tried
                yield {"method, with SRM": name, "agrees": "no", "furthest apart": repr(error)[:300]}
                continue
            errors = {key: abs(found[key] - value) / max(abs(value), 1) for key, value in expected.items()}
            worst = max(errors, key=errors.__getitem__)
            agrees = "yes" if errors[worst] <= TOLERANCE else "no"
            yield {"method, with SRM": name, "agrees": agrees, "furthest apart": f"{worst}, by {errors[worst]:.1e}"}
