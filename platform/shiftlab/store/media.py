"""Reading a trial's clips and feature samples. No number depends on them, so a damaged one counts as absent."""

import io
from typing import TYPE_CHECKING

from shiftlab.store.location import Location

if TYPE_CHECKING:
    import numpy as np


def read_clip(file: Location) -> bytes | None:
    from PIL import Image, ImageSequence  # here, so that `status` starts quickly

    content = file.read()
    try:
        with Image.open(io.BytesIO(content or b""), formats=["WEBP"]) as clip:
            for frame in ImageSequence.Iterator(clip):
                frame.load()
    except (OSError, ValueError, EOFError, Image.DecompressionBombError):
        return None
    return content


def read_features(file: Location) -> "np.ndarray | None":
    from tokenize import TokenError

    import numpy as np

    content = file.read()
    try:
        features = np.lib.format.read_array(io.BytesIO(content or b""))
    except (ValueError, TokenError, SyntaxError):  # NumPy parses the header as Python
        return None
    return features if features.ndim == 2 and features.size else None
