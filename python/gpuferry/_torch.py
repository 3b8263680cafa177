"""What gpuferry asks of PyTorch, which it never imports unless the program has.

Only the functions under "The GPU" know where a tensor is, or need one.
"""

import functools
import sys
from collections.abc import Callable
from operator import attrgetter
from typing import Any, ParamSpec, TypeVar

from ._native import DeviceError

P = ParamSpec("P")
T = TypeVar("T")

HOST = -1


def is_tensor(value: object) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(value, torch.Tensor)


def is_strided(tensor: Any) -> bool:
    strided = tensor.layout is sys.modules["torch"].strided
    return strided and not (tensor.is_nested or tensor.is_quantized)


def assign(dst: Any, src: Any, indices: tuple[Any, Any] | None = None) -> None:
    """Within one side, outside autograd, and on the current stream."""
    if indices is None and not (dst.requires_grad or src.requires_grad or dst.is_inference()):
        dst.copy_(src)  # which saves the microseconds that a change of mode takes
        return
    torch = sys.modules["torch"]
    with torch.inference_mode() if dst.is_inference() else torch.no_grad():
        if indices is None:
            dst.copy_(src)
        else:
            to, of = (torch.from_numpy(side).to(dst.device) for side in indices)
            dst[to] = src[of]


def mark_changed(tensors: list[Any]) -> None:
    """So that autograd refuses a backward pass that needs the old values."""
    if tensors:
        increment = sys.modules["torch"].autograd.graph.increment_version
        try:
            increment(tensors)
        except (TypeError, RuntimeError):  # older ones take one tensor, and none for inference
            for tensor in tensors:
                if not tensor.is_inference():
                    increment(tensor)


def uncompiled(function: Callable[P, T]) -> Callable[P, T]:
    """Keeps torch.compile out of a function, since it cannot trace addresses and streams."""
    disabled: list[Callable[P, T]] = []

    @functools.wraps(function)
    def call(*arguments: P.args, **options: P.kwargs) -> T:
        if not disabled:
            if "torch._dynamo" not in sys.modules:
                return function(*arguments, **options)
            disabled.append(sys.modules["torch"].compiler.disable(function))
        return disabled[0](*arguments, **options)

    return call


# ---- The GPU, which PyTorch calls "cuda" on ROCm too ----


def api() -> str:
    """Which of the two it is built for, or "cuda" if it is not imported."""
    return "hip" if getattr(sys.modules.get("torch.version"), "hip", None) else "cuda"


def has_cuda(ordinal: int | None = None) -> bool:
    torch = sys.modules.get("torch")
    if torch is None or not (torch.cuda.is_initialized() or torch.cuda.is_available()):
        return False
    return not ordinal or ordinal < torch.cuda.device_count()


def place(tensor: Any) -> int:
    """Its GPU's ordinal, or HOST."""
    if tensor.is_cuda:
        return tensor.get_device()  # type: ignore[no-any-return]
    if tensor.is_cpu:
        return HOST
    raise DeviceError(f"gpuferry cannot reach a tensor on the device '{tensor.device}'")


def places(tensors: list[Any]) -> list[int]:
    """`place` of each, and quicker where all are on one side."""
    if all(map(attrgetter("is_cpu"), tensors)):
        return [HOST] * len(tensors)
    if all(map(attrgetter("is_cuda"), tensors)):
        return [*map(sys.modules["torch"].Tensor.get_device, tensors)]
    return [*map(place, tensors)]


def stream(ordinal: int) -> int:
    return int(sys.modules["torch"].cuda.current_stream(ordinal).cuda_stream)


def synchronize(ordinal: int) -> None:
    sys.modules["torch"].cuda.current_stream(ordinal).synchronize()


def empty(size: int, ordinal: int) -> Any:
    torch = sys.modules["torch"]
    return torch.empty(size, dtype=torch.uint8, device=torch.device("cuda", ordinal))


def allocator_like(ordinal: int) -> Callable[[Any], Any]:
    """Gives a function that makes a tensor there like the one that it is given."""
    torch = sys.modules["torch"]
    return functools.partial(torch.empty_like, device=torch.device("cuda", ordinal))


def resolved(tensor: Any) -> Any:
    return tensor.resolve_conj().resolve_neg()


def fetch(tensor: Any) -> Any:
    return (tensor.detach() if tensor.requires_grad else tensor).cpu()


def send(tensor: Any, ordinal: int | None) -> Any:
    return (tensor.detach() if tensor.requires_grad else tensor).cuda(ordinal)
