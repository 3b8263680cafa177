"""Under torchrun: saves sharded state through the stager, changes it at once, and reloads it."""

import os
import sys
from pathlib import Path

import torch
import torch.distributed as dist
import torch.distributed.checkpoint as dcp
from torch.distributed._shard import sharded_tensor
from torch.distributed.device_mesh import DeviceMesh
from torch.distributed.tensor import DTensor, Shard

import gpuferry
from gpuferry.checkpoint import Stager

os.environ["GLOO_SOCKET_IFNAME"] = "lo"
dist.init_process_group("gloo")
on_gpu = torch.cuda.is_available()
if on_gpu:
    torch.cuda.set_device(0)
mesh = DeviceMesh.from_group(dist.group.WORLD, "cuda" if on_gpu else "cpu")


def make_state(scale):
    local = torch.arange(1 << 20, dtype=torch.float32).reshape(1024, 1024) + dist.get_rank()
    rank = dist.get_rank()
    shard = sharded_tensor.Shard.from_tensor_and_offsets(local[0] * scale, [1024 * rank], rank)
    return {
        "older": sharded_tensor.init_from_local_shards([shard], 2048),
        "sharded": DTensor.from_local(local * scale, mesh, [Shard(0)]),
        "step": torch.tensor(5.0 * scale),
        "bias": torch.nn.Parameter(torch.full((7,), 2.0 * scale)),
        "whole": torch.full((9,), 3.0 * scale, device=mesh.device_type),
        "notes": {"epoch": 3 * scale},
    }


state = make_state(1)
if not on_gpu:
    state["whole"] = gpuferry.to_device(state["whole"])
staged = Stager().stage(state)
assert type(staged["sharded"]) is DTensor and staged["sharded"].to_local().is_cpu
assert type(staged["bias"]) is torch.nn.Parameter and type(staged["whole"]) is torch.Tensor

zeros = make_state(0)  # now, since its collectives must not meet those of the save
saving = dcp.async_save(state, checkpoint_id=sys.argv[1], async_stager=Stager())
gpuferry.copy(state, zeros)
state["notes"]["epoch"] = 0
saving.result()
assert not state["older"].local_tensor().any()
assert not state["sharded"].to_local().any()

loaded, expected = make_state(0), make_state(1)
dcp.load(loaded, checkpoint_id=sys.argv[1])
assert torch.equal(loaded.pop("sharded").to_local(), expected.pop("sharded").to_local())
assert torch.equal(loaded.pop("older").local_tensor(), expected.pop("older").local_tensor())
assert loaded.pop("notes") == expected.pop("notes")
assert all(torch.equal(loaded[name], expected[name]) for name in expected)

names = [path.read_text() for path in Path("/proc/self/task").glob("*/comm")]
assert 1 <= names.count("ferry-copy\n") <= max(len(os.sched_getaffinity(0)) // 2 - 1, 1)
dist.destroy_process_group()
