import av
import numpy as np


def write_clip(path, frames, rotation=0):
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", 30, {"crf": "5"}, height=frames.shape[1], width=frames.shape[2])
        if rotation:
            stream.set_display_rotation(rotation)
        for frame in frames:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(np.ascontiguousarray(frame), "rgb24")))
        container.mux(stream.encode())
    return path
