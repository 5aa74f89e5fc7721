"""What `shiftlab inspect` found for one policy in one domain. A damaged file counts as absent."""

import io
import zipfile
from dataclasses import dataclass

import numpy as np

from shiftlab.store.records import Trial

FORMAT = 1
EPISODES = ("best", "median", "worst")


@dataclass(frozen=True)
class Inspection:
    pictures: np.ndarray  # uint8 (N, H, W, 3), of states that are the same in every domain
    saliency: np.ndarray  # (N, H, W); each map sums to 1
    on_body: np.ndarray  # the share of the saliency on the body, and the body's share of the picture; NaN if unknown
    rings: np.ndarray  # (R, 2), inner and outer radii in cycles per pixel
    sensitivity: np.ndarray  # (R): how much the action changes when each ring is disturbed
    shift_energy: np.ndarray  # (R): each ring's share of what the domain changes
    returns: np.ndarray  # of the `EPISODES`


def save_inspection(trial: Trial, domain: str, inspection: Inspection, clips: list[bytes]) -> None:
    for name, clip in zip(EPISODES, clips, strict=True):
        trial.media(domain, f".{name}.webp").write(clip)
    np.savez_compressed(content := io.BytesIO(), format=FORMAT, **vars(inspection))
    trial.media(domain, ".inspection.npz").write(content.getvalue())


def read_inspection(trial: Trial, domain: str) -> Inspection | None:
    content = trial.media(domain, ".inspection.npz").read()
    try:
        arrays = dict(np.load(io.BytesIO(content))) if content else {}
    except (zipfile.BadZipFile, ValueError, OSError):
        return None
    return Inspection(**arrays) if arrays.pop("format", None) == FORMAT else None
