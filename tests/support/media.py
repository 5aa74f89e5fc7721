import av
import numpy as np


def write_clip(path, frames, rotation=0, mirrored=False, codec="libx264", pixel_format="yuv420p", **muxer_options):
    options = {"crf": "5", "g": "12", "sc_threshold": "0"} if codec == "libx264" else {}
    with av.open(str(path), "w", options=muxer_options) as container:
        stream = container.add_stream(codec, 30, options, height=frames.shape[1], width=frames.shape[2])
        stream.cctx.pix_fmt = pixel_format
        if rotation or mirrored:
            stream.set_display_rotation(rotation, hflip=mirrored)
        for frame in frames:
            layout = "rgba" if frame.shape[2] == 4 else "rgb24"
            container.mux(stream.encode(av.VideoFrame.from_ndarray(np.ascontiguousarray(frame), layout)))
        container.mux(stream.encode())
    return path


def flat_frames(levels, side=16):
    """One grey frame per level."""
    return np.asarray(levels, np.uint8)[:, None, None, None] * np.ones((side, side, 3), np.uint8)
