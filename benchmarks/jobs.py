"""What real jobs move from Python, beside the framework's own way. Needs a GPU, 24 GB and /dev/shm.

Usage: jobs.py [shapes] [checkpoint] [training] [prefetch] [blocks] [files]     (default: all)

Each line has a target, and the last lists those that fell short. Wrong bytes end the run. `files`
reads its cold file in TMPDIR, which should be on a disk.
"""

import importlib.util
import mmap
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import torch
from pytorch import llama_state, loaders, pause_of_save

import gpuferry
from gpuferry.checkpoint import Stager

MIB = 1 << 20
STAGING_BUDGET = 128 * MIB
Call = Callable[[], Any]

short: list[str] = []


def identical(found: Any, expected: Any) -> bool:
    if isinstance(expected, dict):
        return found.keys() == expected.keys() and all(
            identical(found[key], expected[key]) for key in expected
        )
    if isinstance(expected, list | tuple):
        return len(found) == len(expected) and all(map(identical, found, expected))
    if not torch.is_tensor(expected):
        return bool(found == expected)
    if (found.shape, found.dtype) != (expected.shape, expected.dtype):
        return False
    sides = (side.cuda().reshape(-1).contiguous().view(torch.uint8) for side in (found, expected))
    return bool(torch.equal(*sides))


def require(found: Any, expected: Any, name: str) -> None:
    if not identical(found, expected):
        sys.exit(f"wrong bytes in: {name}")


def timed(call: Call) -> float:
    torch.cuda.synchronize()
    start = time.perf_counter()
    result = call()
    torch.cuda.synchronize()
    seconds = time.perf_counter() - start
    del result
    return seconds


def judge(name: str, met: bool, details: str) -> None:
    print(f"{name:46} {details} {'ok' if met else 'SHORT'}")
    if not met:
        short.append(name)


def report(name: str, theirs: float, ours: float, target: float, slack: float = 0) -> None:
    details = f"{theirs * 1e3:9.3f} ms {ours * 1e3:9.3f} ms {theirs / ours:7.2f}x, needs {target}:"
    judge(name, theirs / ours >= target or 0 < ours - theirs <= slack, details)


def race(
    name: str, theirs: Call, ours: Call, target: float, rounds: int = 5, slack: float = 0
) -> None:
    """The two give the same values, and do not write to the same place."""
    found, expected = ours(), theirs()
    torch.cuda.synchronize()
    require(found, expected, name)
    del found, expected
    turns = [(timed(theirs), timed(ours)) for _ in range(rounds)]
    medians = [statistics.median(turn[side] for turn in turns) for side in (0, 1)]
    report(name, medians[0], medians[1], target, slack)


def race_lists(name: str, tensors: list[Any], target: float, **options: Any) -> None:
    on_host = [tensor.cpu() for tensor in tensors]
    down = lambda: [tensor.cpu() for tensor in tensors], lambda: gpuferry.to_host(tensors)
    up = lambda: [tensor.cuda() for tensor in on_host], lambda: gpuferry.to_device(on_host)
    race(f"{name}, to_host", *down, target, **options)
    race(f"{name}, to_device", *up, target, **options)


def shapes() -> None:
    import torchvision

    data = torch.randn(256 * MIB, device="cuda")
    host, other = data.cpu(), torch.empty_like(data)
    pinned = host.pin_memory()
    race(
        "1 GiB to_host again / pinned",
        lambda: pinned.copy_(data),
        lambda: gpuferry.to_host(data),
        0.85,
    )
    race(
        "1 GiB to_device / pinned",
        lambda: other.copy_(pinned),
        lambda: gpuferry.to_device(host),
        0.85,
    )
    small, few = data[:1024].clone(), {"rounds": 101, "slack": 5e-6}
    on_host = small.cpu()
    race("4 KiB alone, to_host", small.cpu, lambda: gpuferry.to_host(small), 0.95, 101, 5e-6)
    race(
        "4 KiB alone, to_device", on_host.cuda, lambda: gpuferry.to_device(on_host), 0.95, 101, 5e-6
    )
    race_lists("4 KiB in a list", [small], 0.95, **few)
    race_lists("2,000 of 16 KiB", [row.clone() for row in data.view(-1, 4096)[:2000]], 2)
    race_lists(
        "EfficientNet-B0", [*torchvision.models.efficientnet_b0().cuda().state_dict().values()], 2
    )

    square = data[: 16 * MIB].view(4096, 4096)
    for name, view, target in (
        ("half of a transpose", square.t()[:2048], 3),
        ("two columns of 100,000 x 3", data[:300_000].view(-1, 3)[:, ::2], 0.9),
        ("RGB of RGBA", data[: 4 * MIB].view(torch.uint8).view(16, 512, 512, 4)[..., :3], 1.5),
    ):
        race(name, view.cpu, lambda: gpuferry.to_host(view), target)  # noqa: B023
    first, second = torch.zeros(2, 4096, 4096)
    race(
        "a transpose into rows",
        lambda: first.copy_(square.t()),
        lambda: gpuferry.copy(second, square.t()),
        2,
    )
    third = torch.zeros_like(data)
    race(
        "1 GiB within the device",
        lambda: other.copy_(data),
        lambda: gpuferry.copy(third, data),
        0.9,
    )

    chosen = torch.randperm(32768)[:4096].tolist()
    sources, ordinary, locked = (
        [whole.view(-1, 8192)[index] for index in chosen]
        for whole in (data, host.zero_(), pinned.zero_())
    )
    race(
        "4,096 tensors / a loop into pinned ones",
        lambda: [
            dst.copy_(src, non_blocking=True) for dst, src in zip(locked, sources, strict=True)
        ],
        lambda: gpuferry.copy(ordinary, sources),
        1,
    )


def checkpoint() -> None:
    import torch.distributed.checkpoint as dcp

    state = llama_state()
    race(
        "2.5 GB to_host again / the pinned route",
        lambda: {name: value.to("cpu", non_blocking=True) for name, value in state.items()},
        lambda: gpuferry.to_host(state),
        0.8,
    )
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        pause_of_save({"warm": state["0.q"]}, f"{folder}/warm", async_stager=Stager())
        theirs = pause_of_save(state, f"{folder}/theirs")
        pauses = [pause_of_save(state, f"{folder}/ours", async_stager=Stager()) for _ in range(3)]
        print("gpuferry's pauses:", ", ".join(f"{pause * 1e3:.1f} ms" for pause in pauses))
        report("the pause in async_save / the default's", theirs, statistics.median(pauses), 50)
        loaded = {name: torch.zeros_like(value) for name, value in state.items()}
        dcp.load(loaded, checkpoint_id=f"{folder}/ours", no_dist=True)
        require(loaded, state, "async_save")
    pinned = gpuferry.pinned_bytes()
    judge("pinned by gpuferry", pinned <= STAGING_BUDGET, f"{pinned // MIB} MiB:")


def cloned(value: Any) -> Any:
    return torch.utils._pytree.tree_map_only(torch.Tensor, torch.clone, value)


def training() -> None:
    import torchvision

    model = torchvision.models.resnet50().cuda()
    optimizer = torch.optim.AdamW(model.parameters())
    images = torch.randn(32, 3, 224, 224, device="cuda")
    saved = []
    for step in range(12):
        state = {"model": model.state_dict(), "optimizer": optimizer.state_dict()}
        expected = cloned(state)
        saved.append(
            (Stager().stage(state) if step % 2 else gpuferry.to_host_async(state), expected)
        )
        optimizer.zero_grad()
        model(images).square().mean().backward()
        optimizer.step()
    whole = sum(
        identical(found.result() if isinstance(found, gpuferry.Future) else found, expected)
        for found, expected in saved
    )
    judge(
        "ResNet-50, saved in every step", whole == len(saved), f"{whole} of {len(saved)} are whole:"
    )


class Batches:
    def __init__(self, size: int, count: int) -> None:
        self.size, self.count = size, count

    def __len__(self) -> int:
        return self.count

    def __getitem__(self, index: int) -> Any:
        return torch.full((self.size // 4,), index, dtype=torch.int32)


def race_loaders(megabytes: int) -> None:
    matrix = torch.randn(8192, 8192, dtype=torch.bfloat16, device="cuda")
    data = Batches(megabytes * 10**6, 60)
    options = {"batch_size": None, "num_workers": 6, "persistent_workers": True}
    pinning = torch.utils.data.DataLoader(data, pin_memory=True, **options)
    plain = torch.utils.data.DataLoader(data, **options)

    def epoch(batches: Iterable[Any]) -> list[Any]:
        sums = []
        for batch in batches:
            sums.append(batch.sum())
            for _ in range(8):
                matrix @ matrix
        return sums

    race(
        f"prefetch of {megabytes} MB / pin_memory",
        lambda: epoch(batch.cuda(non_blocking=True) for batch in pinning),
        lambda: epoch(gpuferry.prefetch(plain)),
        1,
        rounds=3,
    )


def prefetch() -> None:
    for megabytes in 5, 20, 80:
        race_loaders(megabytes)


def blocks() -> None:
    cache = torch.randint(256, (32768, 32768), dtype=torch.uint8, device="cuda")
    chosen, slots = torch.randperm(32768)[:4096], torch.arange(4096)
    on_device = chosen.cuda()
    ordinary = torch.zeros(4096, 32768, dtype=torch.uint8)
    pinned = ordinary.pin_memory()
    race(
        "4,096 blocks out / a gather and a pinned copy",
        lambda: pinned.copy_(cache[on_device]),
        lambda: gpuferry.copy_blocks(ordinary, cache, slots, chosen),
        0.8,
        rounds=9,
    )
    theirs, ours = torch.zeros_like(cache), torch.zeros_like(cache)
    race(
        "4,096 blocks in / a pinned copy and a scatter",
        lambda: theirs.index_put_((on_device,), pinned.cuda()),
        lambda: gpuferry.copy_blocks(ours, ordinary, chosen, slots),
        0.8,
        rounds=9,
    )


def evict(path: str) -> None:
    with open(path, "rb") as file:
        os.fsync(file.fileno())
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def read_directly(path: str) -> None:
    """The disk's own speed: large reads from many threads, past the page cache."""
    piece, threads = 16 * MIB, 16
    descriptor = os.open(path, os.O_RDONLY | os.O_DIRECT)

    def read(first: int) -> None:
        with mmap.mmap(-1, piece) as buffer:
            for offset in range(first * piece, os.path.getsize(path), threads * piece):
                os.preadv(descriptor, [buffer], offset)

    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(read, range(threads)))
    os.close(descriptor)


def files() -> None:
    from safetensors.torch import save_file

    state = llama_state()
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        cached = f"{folder}/model.safetensors"
        save_file(gpuferry.to_host(state), cached)
        if not importlib.util.find_spec("instanttensor"):
            judge("a cached file / InstantTensor", False, "it is not installed:")
        for name, load in list(loaders(cached).items())[1:]:
            race(f"a cached file / {name}", load, lambda: gpuferry.load_safetensors(cached), 1)
    with tempfile.TemporaryDirectory() as folder:
        path = f"{folder}/model.safetensors"
        save_file(gpuferry.to_host(state), path)
        for name, load in (loaders(path) | {"the disk": lambda: read_directly(path)}).items():
            evict(path)
            try:
                print(
                    f"a cold file, {name:33} {os.path.getsize(path) / timed(load) / 1e9:6.2f} GB/s"
                )
            except OSError as error:
                print(f"a cold file, {name:33} {error}")
        evict(path)
        require(gpuferry.load_safetensors(path), state, "a cold file")


if __name__ == "__main__":
    parts = {
        part.__name__: part for part in (shapes, checkpoint, training, prefetch, blocks, files)
    }
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}: theirs, and then ours")
    for part in sys.argv[1:] or parts:
        parts[part]()
        torch.cuda.empty_cache()
    print(f"Short of the target: {'; '.join(short) or 'none'}")
