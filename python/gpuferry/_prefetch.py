"""Uploading a loader's next batch while the program works on this one."""

import contextlib
from collections.abc import Generator, Iterable, Iterator
from concurrent import futures
from typing import Any

from ._api import to_device_async
from ._finalizers import finalizer
from ._future import Future
from ._torch import uncompiled

_END = object()


class _Epoch(Iterator[Any]):
    """Leaving a loop early waits for the batch that is being fetched, and Ctrl-C may come then."""

    def __init__(self, batches: Generator[Any, None, None]) -> None:
        self._batches = batches

    def __next__(self) -> Any:
        return next(self._batches)

    @finalizer
    def __del__(self) -> None:
        self._batches.close()


class prefetch:
    """Iterates over `loader`, with each batch on the device as from `to_device`.

    A batch is uploaded beside the work on the one before it, so two are on the device at a time.
    """

    def __init__(self, loader: Iterable[Any], device: object = None) -> None:
        self.loader = loader
        self.device = device
        self._fetching: list[futures.Future[None]] = []

    def __len__(self) -> int:
        return len(self.loader)  # type: ignore[arg-type]

    def _read_ahead(self, batches: Iterator[Any]) -> Generator[Any, None, None]:
        """Receiving a batch from a worker process takes milliseconds, as does unmapping one."""
        lent: list[Any] = []

        def fetch() -> None:
            del lent[:-2]
            lent.append(next(batches, _END))

        with futures.ThreadPoolExecutor(1, "gpuferry-prefetch") as thread:
            fetch()
            while (batch := lent[-1]) is not _END:
                fetching = thread.submit(fetch)
                self._fetching = [fetching]
                yield batch
                fetching.result()

    @uncompiled
    def _start_next(self, batches: Iterator[Any]) -> Future[Any] | None:
        batch = next(batches, _END)
        return None if batch is _END else to_device_async(batch, self.device, device_fence=True)

    def __iter__(self) -> Iterator[Any]:
        return _Epoch(self._epoch())

    def _epoch(self) -> Generator[Any, None, None]:
        futures.wait(self._fetching)  # persistent workers have one iterator for all epochs
        batches = iter(self.loader)
        # Any other loader runs the program's own code, which may draw random numbers or reuse a
        # buffer. So it stays on this thread, and is asked only once its last batch has landed.
        if getattr(self.loader, "num_workers", 0) and not getattr(self.loader, "pin_memory", False):
            with contextlib.closing(self._read_ahead(batches)) as ahead:
                yield from self._upload(ahead)
        else:
            yield from self._upload(batches)

    def _upload(self, batches: Iterator[Any]) -> Iterator[Any]:
        upload = self._start_next(batches)
        while upload is not None:
            batch = upload.result()
            try:
                upload = self._start_next(batches)
            except Exception:
                yield batch  # as the loader alone would have, before it failed
                raise
            yield batch
