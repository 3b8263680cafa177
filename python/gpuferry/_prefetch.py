"""Uploading a loader's next batch while the program works on this one."""

from collections.abc import Iterable, Iterator
from concurrent import futures
from typing import Any

from ._api import start_to_device
from ._batch import Order
from ._future import Future
from ._torch import uncompiled

_END = object()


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

    def _read_ahead(self, batches: Iterator[Any]) -> Iterator[Any]:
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
        return None if batch is _END else start_to_device(batch, self.device, Order.BESIDE)

    def __iter__(self) -> Iterator[Any]:
        futures.wait(self._fetching)  # persistent workers have one iterator for all epochs
        batches = iter(self.loader)
        # Any other loader runs the program's own code, which may draw random numbers or reuse a
        # buffer. So it stays on this thread, and is asked only once its last batch has landed.
        if getattr(self.loader, "num_workers", 0) and not getattr(self.loader, "pin_memory", False):
            batches = self._read_ahead(batches)
        upload = self._start_next(batches)
        while upload is not None:
            batch = upload.result()
            try:
                upload = self._start_next(batches)
            except Exception:
                yield batch  # as the loader alone would have, before it failed
                raise
            yield batch
