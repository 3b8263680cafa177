from collections.abc import Callable
from typing import Any, TypeVar

from . import _copies, _devices, _moves, _small, _torch
from ._batch import Batch, Order
from ._future import Future
from ._kinds import Kind, kind_of
from ._sources import has_buffer, is_on_host, view_of
from ._torch import is_strided, is_tensor, uncompiled
from ._tree import Tree

T = TypeVar("T")


def _start(
    tree: Tree, device: _devices.Device | None, order: Order, move_now: Callable[[Any], Any]
) -> Future[Any]:
    batch = Batch()
    results = _moves.move(batch, tree.arrays, device, order is Order.AWAITED)
    pending = batch.submit(order)
    try:
        if tree.runs_other_code:
            pending.wait()
        value = tree.build(results)
        return Future(pending, value, tree.module_steps(move_now), batch.hold_streams)
    except BaseException:
        pending.drop()
        raise


@uncompiled
def to_host(x: Any) -> Any:
    """Copies the device arrays in `x` to ordinary memory, after the work on their current streams.

    `x` is an array, a module, or containers and dataclasses of those and other things. Tensors give
    tensors, outside autograd, and other arrays give NumPy's. Host arrays are returned as they are.
    moderngl's objects are refused: `gpuferry.opengl` reads them.
    """
    result = _small.to_host(x)
    if result is not None:
        return result
    tree = Tree(x, lambda array: not is_on_host(array), is_snapshot=False)
    return _start(tree, None, Order.AWAITED, to_host).result()


@uncompiled
def to_host_async(x: Any, *, device_fence: bool = False) -> Future[Any]:
    """Starts `to_host`. The result is the state at the call, with copies of all that can change.

    The current stream waits for what the device has no room to copy first. With `device_fence` it
    goes on instead, and nothing may change `x` until the future ends or fences.
    """
    order = Order.READ_BY_FENCE if device_fence else Order.READ_INLINE
    return _start(Tree(x, lambda array: True, is_snapshot=True), None, order, to_host)


def _start_to_device(x: Any, device: object, order: Order) -> Future[Any]:
    target = None if device is None else _devices.named(device)

    def moves(array: Any) -> bool:
        if is_on_host(array):
            return True
        if target is None:
            return False
        if is_tensor(array) and not is_strided(array):
            return (_torch.api(), _torch.place(array)) != (target.api, target.ordinal)
        return view_of(array).device is not target

    if kind_of(x) in (Kind.ATOM, Kind.OBJECT) and not isinstance(x, type) and has_buffer(x):
        x = view_of(x).owner
    tree = Tree(x, moves, is_snapshot=False)
    place = (target or _devices.named(None)) if tree.arrays else None
    return _start(tree, place, order, lambda tensor: to_device(tensor, device))


@uncompiled
def to_device(x: Any, device: object = None) -> Any:
    """Copies the arrays in `x` to a device: a name such as "cuda:1", a torch.device or a queue.

    The default is GPUFERRY_DEVICE, or else the current GPU, or else OpenCL's best device. Tensors
    give tensors where PyTorch works on that device. Everything else gives a `DeviceArray`.
    """
    result = _small.to_device(x, device)
    return _start_to_device(x, device, Order.AWAITED).result() if result is None else result


@uncompiled
def to_device_async(x: Any, device: object = None, *, device_fence: bool = False) -> Future[Any]:
    """Starts `to_device` on the current stream. The CPU must not change `x` before it has ended.

    With `device_fence` the stream goes on beside it.
    """
    return _start_to_device(x, device, Order.BESIDE if device_fence else Order.INLINE)


@uncompiled
def copy(dst: T, src: Any) -> T:
    """Copies `src` into `dst`, and returns that. Their structure, shapes and dtypes must match.

    A module, an optimizer or the like stands for its state_dict(), and as `dst` then loads that.
    """
    if not _small.copy(dst, src):
        _copies.plan(dst, src).run()
    return dst


@uncompiled
def copy_async(dst: T, src: Any, *, device_fence: bool = False) -> Future[T]:
    """Starts `copy` on the current stream. The CPU must leave both alone until it has ended.

    With `device_fence` the stream goes on beside it, and must too, until the future ends or fences.
    """
    order = Order.BESIDE if device_fence else Order.INLINE
    return Future(_copies.plan(dst, src).submit(order), dst)
