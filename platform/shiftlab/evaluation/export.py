"""A policy as an ONNX model: uint8 `observations` (N, C, H, W) in, `actions` within the env's bounds out."""

import json
import logging
import warnings
from dataclasses import asdict
from pathlib import Path

import numpy as np
import torch

from shiftlab.errors import require_extra
from shiftlab.evaluation.policy import Policy
from shiftlab.store.location import Location

TOLERANCE = 2e-3  # of the action range; a translator's rounding to whole pixel values can differ between runtimes


def export_onnx(policy: Policy, file: Path) -> float:
    """Returns the largest difference from the policy's own actions, which is checked before anything is written."""
    for module in ("onnxscript", "onnxruntime"):
        require_extra(module, "onnx")
    import onnxruntime

    rng, settings = np.random.default_rng(0), policy.viewing
    inputs: dict[str, np.ndarray] = {
        "observations": rng.integers(256, size=(32, *settings.observation_shape), dtype=np.uint8)
    }
    if settings.traits.vector_size:
        inputs["vectors"] = rng.standard_normal((32, settings.traits.vector_size), np.float32)
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)  # it lists every torchvision operator that it lacks
    with warnings.catch_warnings(action="ignore", category=FutureWarning):
        program = torch.onnx.export(
            policy.pipeline,
            tuple(torch.from_numpy(each[:2]) for each in inputs.values()),
            input_names=list(inputs),
            output_names=["actions"],
            dynamic_shapes=[{0: "batch"}, {0: torch.export.Dim.DYNAMIC}][: len(inputs)],
            verbose=False,
        )
    assert program
    model = program.model_proto
    for node in model.graph.node:
        del node.metadata_props[:]  # stack traces, with the paths of this machine
    about = {"env": policy.settings.env, **asdict(settings.observation)}
    model.metadata_props.add(key="shiftlab", value=json.dumps(about))
    content = model.SerializeToString()

    (exported,) = onnxruntime.InferenceSession(content).run(None, inputs)
    actions = policy.pipeline.actions
    difference = float(np.abs(exported - policy.act(inputs["observations"], None, inputs.get("vectors"))).max())
    if difference > TOLERANCE * max(np.subtract(actions.high, actions.low), default=1):
        raise RuntimeError(f"The ONNX model's actions differ from the policy's by {difference:.3g}.")
    Location.of(file).write(content)
    return difference
