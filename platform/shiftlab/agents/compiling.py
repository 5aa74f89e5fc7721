"""A whole update as one torch.compile graph, which a GPU replays as a CUDA graph."""

from collections.abc import Callable, Iterable
from typing import Any

import torch
from torch import Tensor


def compile_update(update: Callable[..., Any], state: Iterable[Tensor]) -> Callable[..., Any]:
    """The result is called as `update` is: with a fresh generator first. `state` holds the tensors that
    stay in place from call to call, which a CUDA graph would otherwise copy every time."""
    # Dynamo keeps eight graphs per function and process. A reused worker's earlier trials would use them up.
    torch.compiler.reset()
    for tensor in state:
        torch._dynamo.mark_static_address(tensor)
    # Stock random kernels draw what the eager update would, so that the two can be compared.
    options: dict[str, Any] = {"triton.cudagraphs": True, "fallback_random": True}
    options["loop_ordering_after_fusion"] = False  # on CUDA, torch 2.11 crashes as it reorders the optimisers' loops
    compiled = torch.compile(update, fullgraph=True, dynamic=False, options=options)

    @torch._dynamo.config.patch(trace_autograd_ops=True, rewrite_assert_with_torch_assert=False)
    def run(generator: torch.Generator, *arguments: Any) -> Any:
        torch.manual_seed(generator.initial_seed())  # a graph can draw only from the default generator
        torch.compiler.cudagraph_mark_step_begin()
        return compiled(None, *arguments)

    return run
