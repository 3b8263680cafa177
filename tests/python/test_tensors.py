"""Tensors on CUDA, against PyTorch's own results."""

import collections
import contextlib
import dataclasses
import io
import pickle
import random

import numpy as np
import pytest
import torch
from torch.nn.utils.rnn import PackedSequence, pack_sequence

import gpuferry
from gpuferry import _native, _results

DTYPES = [torch.bool, torch.uint8, torch.bfloat16, torch.float32, torch.int64, torch.complex64]
Pair = collections.namedtuple("Pair", "left right")


@dataclasses.dataclass
class Record:
    left: object
    right: object


NESTS = [
    lambda a, b: [a, "text", b],
    lambda a, b: (a, b),
    lambda a, b: {"a": a, "lr": 0.1, "b": b},
    lambda a, b: collections.UserDict(a=a, b=b),
    Pair,
    Record,
]


def random_tensor(rng, put):
    """`put` places the whole, before a view is taken of it."""
    shape = [rng.choice([0, 1, 2, 3, 3, 5, 5, 7]) for _ in range(rng.randint(0, 4))]
    if rng.random() < 0.1:
        shape = [600, 700]
    values = np.random.default_rng(rng.randrange(1 << 30)).integers(0, 100, shape)
    return put(torch.as_tensor(values).to(rng.choice(DTYPES)))


def random_view(rng, tensor, writable):
    for _ in range(rng.choice([0, 0, 1, 2, 3]) if tensor.dim() else 0):
        dim = rng.randrange(tensor.dim())
        choice = rng.randrange(3 if writable else 5)
        if choice == 0:
            tensor = tensor.transpose(dim, -1)
        elif choice < 3:
            tensor = tensor[(slice(None),) * dim + (slice(rng.randrange(2), None, choice),)]
        elif choice == 3 and tensor.numel() < 1000:
            tensor = tensor.expand(2, *tensor.shape)
        else:
            tensor = tensor.conj()
    return tensor


def random_nest(seed, put, writable=False):
    """Gives it, its tensors, and the wholes of which they are views."""
    rng = random.Random(seed)
    wholes = [random_tensor(rng, put) for _ in range(rng.choice([1, 3, 14]))]
    picked = wholes + [rng.choice(wholes) for _ in range(rng.randrange(3))]
    leaves = [random_view(rng, whole, writable) for whole in picked]
    nest = leaves[0]
    for leaf in leaves[1:]:
        nest = rng.choice(NESTS)(nest, leaf)
    return nest, leaves, wholes


def assert_same(found, expected, get=lambda tensor: tensor):
    assert type(found) is type(expected)
    if isinstance(expected, torch.Tensor):
        assert found.dtype == expected.dtype and torch.equal(get(found), expected)
    elif isinstance(expected, Record):
        assert_same(vars(found), vars(expected), get)
    elif isinstance(expected, dict | collections.UserDict):
        assert_same(list(found.items()), list(expected.items()), get)
    elif isinstance(expected, list | tuple):
        for one, other in zip(found, expected, strict=True):
            assert_same(one, other, get)
    else:
        assert found == expected


@pytest.mark.parametrize("seed", range(60))
def test_random_nests_views_dtypes_and_streams(gpu, seed):
    def on_host(tensor):
        assert not gpu.has(tensor)
        return tensor

    def on_device(tensor):
        assert gpu.has(tensor)
        return gpu.get(tensor)

    with gpu.other_stream() if seed % 2 else contextlib.nullcontext():
        expected = random_nest(seed, torch.clone)[0]
        nest, _, wholes = random_nest(seed, gpu.put)
        assert_same(gpuferry.to_host(nest), expected, on_host)
        future = gpuferry.to_host_async(nest, device_fence=seed % 3 == 0)
        if seed % 3 == 0:
            future.fence()
        for whole in wholes:
            if whole.numel():
                gpu.fill(whole, 0)
        assert_same(future.result(), expected, on_host)
        assert_same(gpuferry.to_device(expected), expected, on_device)
        assert_same(gpuferry.to_device_async(expected).result(), expected, on_device)

        # Into views, whose gaps must stay as they were.
        source, sources, _ = random_nest(seed, torch.clone, writable=True)
        _, targets, wanted = random_nest(seed, torch.ones_like, writable=True)
        for target, leaf in zip(targets, sources, strict=True):
            target.copy_(leaf)
        there, _, on_gpu = random_nest(seed, lambda t: gpu.put(torch.ones_like(t)), writable=True)
        back, _, landed = random_nest(seed, torch.ones_like, writable=True)
        copy = gpuferry.copy_async if seed % 4 < 2 else gpuferry.copy
        copy(there, source)
        copy(back, there)
        gpu.synchronize()
        assert_same(landed, wanted)
        assert_same(on_gpu, wanted, on_device)


def test_many_tensors_take_one_native_call_and_a_small_one_none(gpu, monkeypatch):
    calls, submit = [], _native.submit_pieces
    monkeypatch.setattr(_native, "submit_pieces", lambda *a: calls.append(submit(*a)))
    tensors = [torch.full((7,), i) for i in range(500)]
    on_device = gpuferry.to_device(tensors)
    assert_same(gpuferry.to_host(on_device), tensors)
    gpuferry.copy(tensors[::-1], on_device)
    assert len(calls) == 3 and tensors[0][0] == 499
    gpuferry.copy(tensors[0], gpuferry.to_device(gpuferry.to_host(on_device[5])))
    assert len(calls) == 3 and tensors[0][0] == 5


@pytest.mark.parametrize("start", [0, 1, 999, 1000])
def test_a_copy_within_a_tensor_reads_all_before_it_writes(gpu, start):
    expected = torch.arange(2000)
    tensor = gpu.put(expected)
    expected[start : start + 1000] = expected[:1000].clone()
    gpuferry.copy(tensor[start : start + 1000], tensor[:1000])
    assert gpu.is_idle()
    assert torch.equal(gpu.get(tensor), expected)


def test_a_tensor_whose_storage_was_freed_is_refused(gpu):
    freed = torch.ones(4)
    freed.untyped_storage().resize_(0)
    with pytest.raises(TypeError, match="no memory"):
        gpuferry.copy(gpu.put(torch.zeros(4)), freed)


def test_neighbours_in_one_allocation_keep_their_own_bytes(gpu):
    whole = torch.arange(2 << 20, dtype=torch.int32)
    rows = gpu.put(whole).view(-1, 1024)[1::3].unbind()
    assert_same(gpuferry.to_host(rows), whole.view(-1, 1024)[1::3].unbind())


def test_a_module_moves_in_place_with_its_ties_and_gradients(gpu):
    model = torch.nn.Sequential(
        torch.nn.Embedding(9, 4), torch.nn.BatchNorm1d(4), torch.nn.Linear(4, 9), torch.nn.GRU(9, 2)
    )
    model[2].weight = weight = model[0].weight
    model[2].register_buffer("mean", model[1].running_mean)
    model(torch.arange(3))[0].sum().backward()
    before = {name: tensor.clone() for name, tensor in model.state_dict().items()}
    gradient = weight.grad.clone()
    for move, is_there in (gpuferry.to_device, True), (gpuferry.to_host, False):
        assert move({"model": model})["model"] is model
        assert model[0].weight is model[2].weight is weight and weight.requires_grad
        assert model[2].mean is model[1].running_mean
        assert {gpu.has(t) for t in (*model.state_dict().values(), weight.grad)} == {is_there}
    assert_same(dict(model.state_dict()), before)
    assert_same(weight.grad, gradient)


def test_copy_goes_between_modules(gpu):
    ours, theirs = ([torch.nn.Linear(3, 3), torch.nn.BatchNorm1d(3)] for _ in "12")
    theirs[1].running_mean += 5
    gpuferry.copy(gpuferry.to_device(ours), theirs)
    for found, expected in zip(gpuferry.to_host(ours), theirs, strict=True):
        assert_same(found.state_dict(), expected.state_dict())


@pytest.mark.parametrize("src_requires_grad", [False, True])
@pytest.mark.parametrize("kind", ["plain", "leaf", "inference"])
def test_a_lone_small_copy_stays_outside_autograd(gpu, kind, src_requires_grad):
    src = gpu.put(torch.ones(3)).requires_grad_(src_requires_grad)
    with torch.inference_mode(kind == "inference"):
        dst = torch.zeros(3, requires_grad=kind == "leaf")
    gpuferry.copy(dst, src)
    assert dst.tolist() == [1, 1, 1] and dst.grad_fn is None
    assert kind == "inference" or dst._version > 0


class Tagged(torch.nn.Parameter):
    pass


def test_subclasses_and_packed_sequences_keep_their_types(gpu):
    tagged = Tagged(torch.ones(3), requires_grad=False)
    tagged.group = "bias"
    packed = pack_sequence([torch.ones(1), torch.zeros(3)], enforce_sorted=False)
    moved = gpuferry.to_device([tagged, packed, torch.ones(2, 2).max(0), tagged.shape])
    assert type(moved[1]) is PackedSequence and moved[1].batch_sizes is packed.batch_sizes
    assert gpu.has(moved[1].data) and gpu.has(moved[2].values) and moved[3] == (3,)
    back = gpuferry.to_host(moved)
    assert type(back[0]) is Tagged and back[0].group == "bias" and not back[0].requires_grad
    assert_same(back[1], packed)


def test_an_optimizer_is_refused_with_what_to_do(gpu):
    optimizer = torch.optim.SGD([torch.nn.Parameter(gpu.put(torch.ones(3)))], lr=1)
    with pytest.raises(TypeError, match=r"SGD holds arrays.*state_dict"):
        gpuferry.to_host([optimizer])
    sparse = torch.eye(2).to_sparse()
    assert gpuferry.to_host({"sparse": sparse})["sparse"] is sparse


def test_views_share_memory_exactly_where_they_did(gpu):
    base = gpu.put(torch.arange(24.0).view(4, 6))
    left, right, odd, even = gpuferry.to_host(
        [base[:2, :3], base[:2, 2:], base[2:, 1::2], base[2:, ::2]]
    )
    left[0, 2] = -1
    assert right[0, 0] == -1 and odd.is_contiguous() and even.is_contiguous()
    saved = io.BytesIO()
    torch.save(gpuferry.to_host({"floats": base, "bits": base.view(torch.int32)}), saved)
    saved.seek(0)
    assert_same(torch.load(saved)["bits"], torch.arange(24.0).view(4, 6).view(torch.int32))


def test_results_are_reused_only_once_nothing_refers_to_them(gpu):
    source = gpu.put(torch.ones(300_001))
    holders = [
        lambda t: t[5:],
        torch.Tensor.untyped_storage,
        torch.Tensor.numpy,
        torch.nn.Parameter,
    ]
    addresses, kept = set(), []
    for hold in holders:
        result = gpuferry.to_host(source)
        addresses.add(result.data_ptr())
        kept.append(hold(result))
        del result
    assert len(addresses | {gpuferry.to_host(source).data_ptr()}) == len(holders) + 1
    before = _results.pool.size
    for _ in range(5):
        assert (gpuferry.to_host(source) == 1).all()
    assert _results.pool.size <= before


def test_results_are_ordinary_tensors(gpu):
    source = gpu.put(torch.ones(300_002))
    for change in lambda t: t.resize_(400_000), torch.Tensor.share_memory_, torch.Tensor.numpy:
        result = gpuferry.to_host(source)
        assert result.untyped_storage().nbytes() == source.nbytes and result._base is None
        assert result.untyped_storage().resizable() and not result.is_shared()
        assert torch.equal(pickle.loads(pickle.dumps(result)), torch.ones(300_002))
        change(result)
        del result


def test_calls_work_inside_a_compiled_function(gpu):
    def step(x):
        on_device = gpuferry.to_device({"x": x + 1})
        return gpuferry.to_host_async(on_device).result()["x"] * 2

    assert torch.compile(step, backend="eager")(torch.ones(3)).tolist() == [4, 4, 4]
