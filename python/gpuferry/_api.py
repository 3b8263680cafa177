import copy as copying
import sys
from collections.abc import Callable
from typing import Any, TypeVar

from . import _devices, _moves, _native, _tree
from ._batch import Batch
from ._boxes import in_device_order, is_nested
from ._future import Future, begin
from ._moves import Move
from ._sources import has_buffer, is_array, is_tensor, torch_stream, view_of
from ._view import View

T = TypeVar("T")


def _start_moves(
    value: Any,
    stays: Callable[[View], bool],
    device: Callable[[], _devices.Device | None],
    device_fence: bool = False,
    on_leaf: Callable[[Any], Any] = lambda leaf: leaf,
) -> Future[Any]:
    moves: list[Move] = []

    def on_array(array: Any) -> _tree.Builder:
        move = Move(view_of(array), array)
        if not stays(move.source):
            moves.append(move)
        return lambda: move.result

    build = _tree.Rebuilder(on_array, on_leaf).visit(value)
    batch = _moves.plan(moves, device() if moves else None)
    result = build()
    return Future(batch.submit(device_fence), result)


def to_host_async(x: Any, *, device_fence: bool = False) -> Future[Any]:
    """Starts `to_host`. Until the future ends or fences, nothing may change the source.

    With `device_fence`, the future's `fence` holds only the CUDA stream. Such a copy of more than
    one array, or more than 1.25 GiB, is moved by a kernel, which slows others beside it.
    """
    return _start_moves(x, lambda view: view.device is None, lambda: None, device_fence)


def _fetch_tensor(tensor: Any) -> Any:
    """One plain tensor, with none of the microseconds that planning a batch takes."""
    ordinal = tensor.get_device()
    device = _devices.cuda(ordinal)
    result = tensor.new_empty(tensor.shape, device="cpu")
    box: list[tuple[int, ...]] = [(0, tensor.data_ptr(), result.data_ptr(), tensor.nbytes)]
    queue = device.queue(torch_stream(ordinal))
    tickets: list[int] = []
    try:
        _native.submit(device.context, queue, False, box, tickets)
        while not _native.wait(tickets[0], 0.05):
            pass
    except BaseException:
        pending = begin()
        pending.tickets, pending.kept = tickets, [tensor.untyped_storage(), result]
        pending.abandon()
        raise
    return result


def _is_plain_cuda_tensor(x: Any) -> bool:
    torch = sys.modules.get("torch")
    if (
        torch is None
        or type(x) is not torch.Tensor
        or not x.is_cuda
        or x.layout is not torch.strided
    ):
        return False
    odd = x.is_quantized or x.is_nested or x.is_conj() or x.is_neg()
    return bool(not odd and x.is_contiguous() and x.numel())


def to_host(x: Any) -> Any:
    """Copies the device arrays in `x` to ordinary memory, after the work on their current streams.

    `x` is an array, or dicts, lists and tuples of arrays and other things. Tensors give tensors,
    outside autograd, and other arrays give NumPy's. Host arrays are returned as they are.
    """
    return _fetch_tensor(x) if _is_plain_cuda_tensor(x) else to_host_async(x).result()


def snapshot(x: Any) -> Any:
    """Like `to_host`, but the result shares nothing with `x`."""
    return _start_moves(x, lambda view: False, lambda: None, on_leaf=copying.deepcopy).result()


def to_device_async(x: Any, device: object = None) -> Future[Any]:
    """Starts `to_device`. Until the future ends, nothing may change the source."""
    target = None if device is None else _devices.named(device)

    def stays(view: View) -> bool:
        return view.device is not None and target in (None, view.device)

    if not is_array(x) and has_buffer(x):
        x = view_of(x).owner
    return _start_moves(x, stays, lambda: target or _devices.named(None))


def to_device(x: Any, device: object = None) -> Any:
    """Copies the arrays in `x` to a device: "cuda:1", "opencl", a torch.device or a PyOpenCL queue.

    The default is GPUFERRY_DEVICE, or else the current CUDA device, or else OpenCL's best. On CUDA
    tensors give tensors. Everything else gives a `DeviceArray`.
    """
    return to_device_async(x, device).result()


def _check_pair(where: str, dst: View, src: View) -> None:
    if dst.shape != src.shape:
        raise ValueError(f"dst has the shape {dst.shape} and src {src.shape}{where}")
    if dst.dtype != src.dtype:
        raise TypeError(f"dst has the dtype {dst.dtype.name} and src {src.dtype.name}{where}")
    if dst.read_only:
        raise ValueError(f"the destination is read-only{where}")
    ordered, _ = in_device_order(dst, dst)
    if dst.nbytes > 0 and not is_nested(ordered):
        raise ValueError(f"the destination's elements may overlap each other{where}")


def copy_async(dst: T, src: Any, *, device_fence: bool = False) -> Future[T]:
    """Starts `copy`. Until the future ends or fences, nothing may touch `dst` or change `src`."""
    batch = Batch()
    found = list(_tree.pairs(dst, src))
    views = [(where, view_of(to, for_writing=True), view_of(item)) for where, to, item in found]
    for where, to, item in views:
        _check_pair(where, to, item)
    for to, item in {to.key: (to, item) for _, to, item in views}.values():  # tied ones go once
        batch.add(to, item)
    for _, array, _ in found:
        if is_tensor(array) and not array.is_inference():
            sys.modules["torch"].autograd.graph.increment_version(array)
    return Future(batch.submit(device_fence), dst)


def copy(dst: T, src: Any) -> T:
    """Copies `src` into `dst`, and returns that. Their structure, shapes and dtypes must match."""
    return copy_async(dst, src).result()
