"""A stand-in for a GPU. All runs on the CPU, but tensors remember their side, and mixing the sides fails as in CUDA.

It finds a tensor that was left on the wrong device. It says nothing of CUDA's kernels, numbers or speed.
"""

from contextlib import contextmanager
from types import SimpleNamespace
from unittest import mock

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

CARD, HOST = torch.device("cuda", 0), torch.device("cpu")
_MAY_MIX = ("copy_", "_has_compatible_shallow_copy_type", "__set__", "expand_as", "view_as", "reshape_as")


def _is_on_card(tensor):
    return getattr(tensor.untyped_storage(), "on_card", False)


def _tensors(values):
    return [leaf for leaf in tree_leaves(values) if isinstance(leaf, torch.Tensor)]


def _placed(tensor, on_card, source=None):
    """A move between the sides is a copy."""
    if _is_on_card(tensor) != on_card:
        shared = source is not None and tensor.untyped_storage() is source.untyped_storage()
        tensor = tensor.clone() if shared else tensor
        tensor.untyped_storage().on_card = on_card
    return tensor


class _Generator(torch.Generator):
    device = HOST

    def __new__(cls, device=HOST):
        return super().__new__(cls)

    def __init__(self, device=HOST):
        self.device = torch.device(device)


class _Sides(TorchFunctionMode):
    def __torch_function__(self, function, types, args=(), kwargs=None):
        kwargs, name = dict(kwargs or {}), function.__name__
        if name == "__get__" and function.__self__.__name__ in ("device", "is_cuda"):
            device = CARD if _is_on_card(args[0]) else HOST
            return device if function.__self__.__name__ == "device" else device == CARD
        if name in ("to", "cpu", "pin_memory"):
            return self._move(name, args[0], args[1:], kwargs)
        if name in ("numpy", "__array__") and _is_on_card(args[0]):
            raise TypeError("A tensor on the card cannot become a NumPy array.")

        inputs = _tensors((args, kwargs))
        on_card = any(map(_is_on_card, inputs))
        if name in ("__getitem__", "__setitem__"):  # the host's indices work anywhere
            on_card = _is_on_card(args[0])
            if not on_card and any(map(_is_on_card, _tensors(args[1]))):
                raise RuntimeError("Indices on the card cannot select from the host.")
        elif name in _MAY_MIX:
            return function(*args, **kwargs)
        elif on_card and any(each.ndim and not _is_on_card(each) for each in inputs):
            raise RuntimeError(f"{name} was given tensors of both the card and the host.")
        if kwargs.get("device") is not None and name != "_parse_to":
            on_card, kwargs["device"] = torch.device(kwargs["device"]).type == "cuda", HOST
        if (generator := kwargs.get("generator")) and (generator.device.type == "cuda") != on_card:
            raise RuntimeError(f"{name} was given the other side's generator.")
        result = function(*args, **kwargs)
        if isinstance(result, torch.Tensor):
            return _placed(result, on_card, inputs[0] if inputs else None)
        for each in _tensors(result):
            _placed(each, on_card)
        return result

    def _move(self, name, tensor, args, kwargs):
        if name != "to":
            return _placed(tensor, False, tensor)
        copy = kwargs.pop("copy", False)
        device, dtype, _, layout = torch._C._nn._parse_to(*args, **kwargs)
        like = _tensors(args) or [tensor]
        on_card = _is_on_card(like[0]) if _tensors(args) or device is None else device.type == "cuda"
        moved = tensor.to(dtype=dtype or tensor.dtype, copy=copy, memory_format=layout or torch.preserve_format)
        return _placed(moved, on_card, tensor)


@contextmanager
def pretend_card():
    with (
        mock.patch("torch.Generator", _Generator),
        mock.patch("torch.cuda.get_device_properties", lambda _: SimpleNamespace(total_memory=2**33)),
        _Sides(),
    ):
        yield
