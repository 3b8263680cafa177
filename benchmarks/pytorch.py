"""gpuferry beside PyTorch's, CuPy's and safetensors' own copies. Needs a GPU, 24 GB and /dev/shm.

Usage: pytorch.py [tensors] [state] [run] [bound]     (default: the first three)
"""

import importlib.util
import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from typing import Any

import torch

import gpuferry

GIB = 1 << 30
Methods = dict[str, Callable[[], Any]]


def measure(methods: Methods, is_right: Callable[[Any], bool], rounds: int = 3) -> dict[str, float]:
    """Median seconds, with the methods taking turns."""
    times: dict[str, list[float]] = {name: [] for name in methods}
    for _ in range(rounds):
        for name, method in methods.items():
            torch.cuda.synchronize()
            start = time.perf_counter()
            result = method()
            torch.cuda.synchronize()
            times[name].append(time.perf_counter() - start)
            if not is_right(result):
                sys.exit(f"wrong bytes by {name}")
            del result
    return {name: statistics.median(seconds) for name, seconds in times.items()}


def show(title: str, times: dict[str, float]) -> None:
    """The first is gpuferry's."""
    print(title)
    for name, seconds in times.items():
        print(f"  {name:34} {seconds * 1e3:10.4f} ms {seconds / next(iter(times.values())):7.2f}x")


def equal(found: Any, expected: Any) -> bool:
    """Wipes what it has checked, so that the next copy there has to do its work."""
    if isinstance(expected, dict):
        return found.keys() == expected.keys() and all(
            equal(found[key], expected[key]) for key in expected
        )
    same: bool = torch.equal(
        gpuferry.to_device(found).view(torch.uint8), expected.view(torch.uint8)
    )
    if found.is_cuda:
        found.zero_()
    else:  # PyTorch's own would leave its threads spinning through the next method's turn
        found.view(torch.uint8).numpy().fill(0)
    return same


def tensors() -> None:
    source = torch.randint(256, (GIB,), dtype=torch.uint8, device="cuda")
    host, ordinary, target = (
        source.cpu(),
        torch.zeros(GIB, dtype=torch.uint8),
        torch.zeros_like(source),
    )
    pinned, pinned_source = ordinary.pin_memory(), host.pin_memory()
    cases: dict[str, Methods] = {
        "1 GiB to the host": {"to_host": lambda: gpuferry.to_host(source), ".cpu()": source.cpu},
        "1 GiB to the device": {
            "to_device": lambda: gpuferry.to_device(host),
            ".cuda()": host.cuda,
            ".pin_memory().cuda()": lambda: host.pin_memory().cuda(),
        },
        "1 GiB into a host array": {
            "copy": lambda: gpuferry.copy(ordinary, source),
            "copy_, pinned": lambda: pinned.copy_(source),
        },
        "1 GiB into a device array": {
            "copy": lambda: gpuferry.copy(target, host),
            "copy_, pinned": lambda: target.copy_(pinned_source),
        },
    }
    for title, methods in cases.items():
        show(
            title, measure(methods, lambda found: equal(found, source), 7 if "into" in title else 3)
        )
    small = source[:1024]
    methods = {"to_host": lambda: gpuferry.to_host(small), ".cpu()": small.cpu}
    show("1 KiB to the host", measure(methods, lambda found: equal(found, small), 500))


def llama_state() -> dict[str, Any]:
    """The shapes of Llama 3.2 1B: 146 tensors, 2.5 GB."""
    layer = {"q": (2048, 2048), "k": (512, 2048), "v": (512, 2048), "o": (2048, 2048)}
    layer |= {"gate": (8192, 2048), "up": (8192, 2048), "down": (2048, 8192)}
    shapes: dict[str, tuple[int, ...]] = {"embedding": (128256, 2048), "norm": (2048,)}
    for index in range(16):
        shapes |= {f"{index}.{name}": shape for name, shape in layer.items()}
        shapes |= {f"{index}.norm{which}": (2048,) for which in (1, 2)}
    return {
        name: torch.randn(shape, dtype=torch.bfloat16, device="cuda")
        for name, shape in shapes.items()
    }


def pause_of_save(state: dict[str, Any], folder: str, **options: Any) -> float:
    import torch.distributed.checkpoint as dcp

    start = time.perf_counter()
    saving = dcp.async_save(state, checkpoint_id=folder, no_dist=True, **options)
    pause = time.perf_counter() - start
    saving.result()
    return pause


def loaders(path: str) -> Methods:
    from safetensors.torch import load_file

    methods: Methods = {
        "load_safetensors": lambda: gpuferry.load_safetensors(path),
        'load_file(path, device="cuda")': lambda: load_file(path, device="cuda"),
    }
    if importlib.util.find_spec("instanttensor"):
        from instanttensor import safe_open

        def instant() -> dict[str, Any]:
            with safe_open(path, framework="pt", device=0) as file:
                return dict(file.tensors())

        methods["InstantTensor"] = instant
    return methods


def state() -> None:
    from safetensors.torch import save_file

    from gpuferry.checkpoint import Stager

    weights = llama_state()

    def pinned_route() -> dict[str, Any]:
        return {name: value.to("cpu", non_blocking=True) for name, value in weights.items()}

    methods: Methods = {
        "to_host": lambda: gpuferry.to_host(weights),
        ".cpu()": lambda: {name: value.cpu() for name, value in weights.items()},
        "pinned route, first call": pinned_route,
        "pinned route, cached": pinned_route,
    }
    show(
        "A state dict to the host, first call",
        measure(methods, lambda found: equal(found, weights), 1),
    )
    print(f"  gpuferry has pinned {gpuferry.pinned_bytes() >> 20} MiB")
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        pause_of_save({"warm": weights["norm"]}, f"{folder}/warm")
        pauses = {"Stager": pause_of_save(weights, f"{folder}/ours", async_stager=Stager())}
        pauses["default"] = pause_of_save(weights, f"{folder}/theirs")
        show("The pause in async_save", pauses)
        save_file(gpuferry.to_host(weights), f"{folder}/weights")
        show(
            "A safetensors file in tmpfs to the device",
            measure(loaders(f"{folder}/weights"), lambda found: equal(found, weights)),
        )


def compare_launched(*prefix: str) -> None:
    """unmodified.py waits for a line before each turn, so that the two processes alternate."""
    program = [sys.executable, __file__.replace("pytorch.py", "unmodified.py")]
    launcher = [sys.executable, "-c", "from gpuferry._command import main; main()", "run", "--"]
    processes = [
        subprocess.Popen(
            [*prefix, *start, *program], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )
        for start in (launcher, [])
    ]

    def ask(process: Any, case: str) -> Any:
        print(case, file=process.stdin, flush=True)
        return json.loads(process.stdout.readline())

    for case, rounds in (
        ("warm", 1),
        (".cpu()", 3),
        (".cuda()", 3),
        ("CuPy get", 3),
        ("training", 15),
    ):
        answers = [[ask(process, case) for process in processes] for _ in range(rounds)]
        if any(ours["result"] != theirs["result"] for ours, theirs in answers):
            sys.exit(f"{case} gave different results")
        ours, theirs = (
            statistics.median(pair[side]["seconds"] for pair in answers) for side in (0, 1)
        )
        if case != "warm":
            show(case, {"under gpuferry run": ours, "plain": theirs})
    for process in processes:
        process.communicate()


def run() -> None:
    compare_launched()


def bound() -> None:
    """Set for this process too, the variable would leave the two with one CPU to inherit."""
    compare_launched("env", "OMP_PROC_BIND=true")


if __name__ == "__main__":
    print(torch.cuda.get_device_name(), "with PyTorch", torch.__version__)
    gpuferry.to_host(torch.ones(1 << 20, device="cuda"))
    for part in sys.argv[1:] or ["state", "tensors", "run"]:
        {"tensors": tensors, "state": state, "run": run, "bound": bound}[part]()
