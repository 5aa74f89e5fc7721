"""Pretrained weights, from the Hugging Face hub or from a folder. They are safetensors, so loading runs no code."""

import hashlib
from functools import cache
from pathlib import Path
from typing import Any

from shiftlab.errors import InputError, require_extra

FILE = "model.safetensors"


@cache
def weights_file(source: str) -> Path:
    if Path(source).is_dir():
        if not (Path(source) / FILE).is_file():
            raise InputError(f"The folder {source} holds no {FILE}.")
        return Path(source) / FILE
    require_extra("huggingface_hub", "pretrained")
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(source, FILE))
    except (OSError, ValueError) as error:
        raise InputError(f"{source!r} is no folder, and the Hugging Face hub did not give it: {error}") from error


def describe_weights(source: str) -> str:
    with weights_file(source).open("rb") as file:
        return f"{Path(source).name} (sha256 {hashlib.file_digest(file, 'sha256').hexdigest()[:12]})"


def load_weights(source: str) -> dict[str, Any]:
    import safetensors.torch

    try:
        return safetensors.torch.load_file(weights_file(source))
    except safetensors.SafetensorError as error:
        raise InputError(f"{weights_file(source)} is damaged: {error}") from error
