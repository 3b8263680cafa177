"""A stager for `torch.distributed.checkpoint.async_save`."""

from collections.abc import Iterator, Mapping
from typing import Any

from ._api import to_host_async
from ._future import Future


class _Staged(Mapping[str, Any]):
    """A state dict whose first reader, the saving thread, waits for it to land.

    A future would do that too, but `async_save` would then return something else than it does.
    """

    def __init__(self, future: Future[dict[str, Any]]) -> None:
        self._future = future

    def __getitem__(self, key: str) -> Any:
        return self._future.result()[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._future.result())

    def __len__(self) -> int:
        return len(self._future.result())

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (self._future.result(),)


class Stager:
    """Pass it as `async_save(..., async_stager=Stager())`.

    What is saved is the state at that call, and training may go on as soon as it returns.
    """

    should_synchronize_after_execute = False
    _synchronize_after_execute = False

    def stage(self, state_dict: dict[str, Any]) -> Mapping[str, Any]:
        return _Staged(to_host_async(state_dict))

    def synchronize_staging(self) -> None:
        """The current stream is already ordered behind what `stage` has yet to read."""

    def close(self) -> None:
        """It holds nothing between saves."""
