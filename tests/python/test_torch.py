import copy
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch

import gpuferry

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="PyTorch has no GPU")
DTYPES = [torch.bool, torch.int64, torch.bfloat16, torch.float8_e5m2, torch.complex64]


def assert_same(found, expected):
    assert (found.shape, found.dtype, found.device.type) == (expected.shape, expected.dtype, "cpu")
    as_bytes = [
        t.detach()
        .resolve_conj()
        .reshape(-1)
        .clone(memory_format=torch.contiguous_format)
        .view(torch.uint8)
        for t in (found, expected)
    ]
    assert torch.equal(*as_bytes)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_tensors_of_any_dtype_and_strides_come_back_as_tensors(dtype):
    base = (torch.rand(2, 6, 5, 4) * 3).to(torch.int8).to(dtype)
    last = base.contiguous(memory_format=torch.channels_last)
    for source in (
        base,
        last,
        base[1, 2, 3, 0],
        base[:0],
        base[:, ::2, 1:, ::3],
        base[0, 0].expand(3, 5, 4),
        base.conj(),
    ):
        on_device = gpuferry.to_device(source)
        assert isinstance(on_device, torch.Tensor) == torch.cuda.is_available()
        assert_same(gpuferry.to_host(on_device), source)
    assert gpuferry.to_host(gpuferry.to_device(last)).stride() == last.stride()


def test_tied_weights_stay_tied():
    model = torch.nn.Sequential(torch.nn.Embedding(50, 8), torch.nn.Linear(8, 50))
    model[1].weight = model[0].weight
    back = gpuferry.to_host(gpuferry.to_device(model.state_dict()))
    assert back["0.weight"].data_ptr() == back["1.weight"].data_ptr() != model[0].weight.data_ptr()
    assert back["1.bias"].untyped_storage().nbytes() == 200
    assert_same(back["1.weight"], model[0].weight)
    model.load_state_dict(back)


def test_copy_mixes_libraries_and_tells_autograd():
    weight = torch.zeros(3, requires_grad=True)
    loss = (weight * weight).sum()
    gpuferry.copy(weight, gpuferry.to_device(np.ones(3, "f4")))
    assert weight.tolist() == [1, 1, 1]
    with pytest.raises(RuntimeError, match="inplace"):
        loss.backward()


def test_tensors_without_plain_memory_are_refused(queue):
    with pytest.raises(gpuferry.DeviceError, match="meta"):
        gpuferry.to_host(torch.zeros(2, device="meta"))
    with pytest.raises(TypeError, match="sparse"):
        gpuferry.to_device(torch.eye(2).to_sparse(), queue)


def test_a_module_is_left_alone_where_there_are_no_tensors(queue):
    model = torch.nn.Linear(2, 2)
    with pytest.raises(TypeError, match="'weight' must stay a tensor"):
        gpuferry.to_device(model, queue)
    assert model.weight.is_cpu


def test_two_ranks_save_what_was_there_at_the_call(tmp_path):
    script = Path(__file__).with_name("save_on_ranks.py")
    launch = [
        "-m",
        "torch.distributed.run",
        "--nproc-per-node=2",
        "--master-addr=127.0.0.1",
        f"--master-port={20000 + os.getpid() % 9999}",
    ]
    subprocess.run([sys.executable, *launch, script, tmp_path], check=True, timeout=240)


@needs_gpu
def test_parameters_and_device_views_work():
    parameter = gpuferry.to_device(torch.nn.Parameter(torch.rand(40, 30)))
    assert type(parameter) is torch.nn.Parameter and parameter.is_cuda and parameter.requires_grad
    assert type(gpuferry.to_host(parameter)) is torch.nn.Parameter
    for view in parameter.data, parameter.data.T, parameter.data[3:, ::7]:
        assert_same(gpuferry.to_host(view), view.cpu())
    ours = gpuferry.to_device(np.zeros(3, "f4"))
    torch.from_dlpack(ours).add_(1)
    assert gpuferry.to_host(ours).tolist() == [1, 1, 1]


@needs_gpu
def test_a_copy_follows_the_current_stream_and_outlives_its_tensor():
    with torch.cuda.stream(torch.cuda.Stream()) as _:
        gpuferry.to_host(torch.ones(1 << 26, device="cuda").mul_(2))
        values = torch.ones(1 << 26, device="cuda")
        torch.cuda._sleep(200_000_000)
        future = gpuferry.to_host_async(values.mul_(2))
        assert not future.done()
        del values
        reuse = torch.zeros(1 << 26, device="cuda")
    assert (future.result() == 2).all() and not reuse.any()


@needs_gpu
@pytest.mark.parametrize("device_fence", [False, True])
def test_a_fence_keeps_the_optimizer_behind_the_copy(device_fence):
    model = torch.nn.Sequential(*(torch.nn.Linear(4096, 4096) for _ in range(4))).cuda()
    optimizer = torch.optim.SGD(model.parameters(), lr=1)
    for _ in range(2):
        model(torch.rand(8, 4096, device="cuda")).sum().backward()
        before = copy.deepcopy(model.state_dict())
        future = gpuferry.to_host_async(model.state_dict(), device_fence=device_fence)
        future.fence()
        optimizer.step()
        for name, tensor in future.result().items():
            assert_same(tensor, before[name].cpu())
        assert not torch.equal(before["3.bias"], model[3].bias)


def test_a_snapshot_of_a_module_leaves_its_later_training_alone():
    model = torch.nn.Linear(2, 1)
    before = model.bias.item()
    future = gpuferry.to_host_async({"model": model})
    model.bias.data += 1
    assert future.result()["model"].bias.item() == before
    assert model.bias.item() == pytest.approx(before + 1)


def trained(steps):
    torch.manual_seed(steps)
    model = torch.nn.Linear(2, 1)
    optimizer = torch.optim.AdamW(model.parameters(), betas=(0.9, 1 - 0.1**steps))
    schedule = torch.optim.lr_scheduler.ExponentialLR(optimizer, 0.5)
    job = {"model": model, "optimizer": optimizer, "schedule": schedule}
    for _ in range(steps):
        step(job)
    return job


def step(job):
    job["optimizer"].zero_grad()
    job["model"](torch.ones(2)).square().sum().backward()
    job["optimizer"].step()
    job["schedule"].step()


def states(job):
    return {name: part.state_dict() for name, part in job.items()}


@pytest.mark.parametrize(
    "copy", [gpuferry.copy, lambda *sides: gpuferry.copy_async(*sides).result()]
)
@pytest.mark.parametrize("how", ["objects", "both objects", "state dicts"])
def test_a_restored_job_goes_on_as_the_saved_one_does(copy, how):
    job, original = trained(1), trained(3)
    saved = gpuferry.to_device(states(original))
    copy(states(job) if how == "state dicts" else job, original if how == "both objects" else saved)
    assert job["optimizer"].state_dict()["param_groups"] == saved["optimizer"]["param_groups"]
    assert job["schedule"].last_epoch == (1 if how == "state dicts" else 3)
    step(job)
    step(original)
    assert torch.equal(job["model"].weight, original["model"].weight)


def test_saving_into_a_copy_of_an_optimizers_state_leaves_the_optimizer_alone():
    first, second = trained(1), trained(2)
    saved = gpuferry.to_host_async(states(first)).result()
    gpuferry.copy(saved, second)
    rates = [state["optimizer"]["param_groups"][0]["lr"] for state in (saved, states(first))]
    assert rates == [0.001 / 4, 0.001 / 2]


def test_iterators_are_refused_and_not_passed_over():
    model = torch.nn.Linear(2, 1)
    for lazy in (model.parameters(), model.state_dict().values()):
        with pytest.raises(TypeError, match="pass a list"):
            gpuferry.to_device(lazy)


def test_pytorch_is_not_lent_opencl_memory(queue):
    array = gpuferry.to_device(torch.ones(4), queue)
    for take in (torch.from_dlpack, torch.as_tensor):
        with pytest.raises(BufferError, match="PyTorch cannot take"):
            take(array)
