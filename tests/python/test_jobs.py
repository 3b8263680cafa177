"""Prefetching, blocks by index, and safetensors files."""

import json
from pathlib import Path

import numpy as np
import pytest
import torch

import gpuferry
from gpuferry import _safetensors


def test_prefetch_asks_for_one_batch_ahead_and_lets_a_loader_reuse_its_buffer():
    asked = []

    def loader():
        buffer = np.empty(1 << 18)
        for index in range(4):
            asked.append(index)
            buffer[:] = index
            yield {"x": buffer, "index": index}
        raise OSError("the disk fell over")

    seen = []
    with pytest.raises(OSError, match="disk"):
        for batch in gpuferry.prefetch(loader()):
            assert asked[-1] == min(batch["index"] + 1, 3)
            assert (gpuferry.to_host(batch["x"]) == batch["index"]).all()
            seen.append(batch["index"])
    assert seen == [0, 1, 2, 3] and not list(gpuferry.prefetch([]))


@pytest.mark.filterwarnings("ignore:.*fork")
def test_prefetch_gives_a_data_loaders_batches_in_every_epoch():
    data = torch.utils.data.TensorDataset(torch.arange(10))
    loader = torch.utils.data.DataLoader(data, 3, num_workers=1, persistent_workers=True)
    batches = gpuferry.prefetch(loader)
    next(iter(batches))
    for _ in range(2):
        found = [gpuferry.to_host(x).tolist() for (x,) in batches]
        assert found == [[0, 1, 2], [3, 4, 5], [6, 7, 8], [9]] and len(batches) == 4


def test_blocks_go_both_ways_by_index():
    rng = np.random.default_rng(0)
    layers = [rng.integers(0, 255, (50, 4, 33), "u1") for _ in range(2)]
    cache = gpuferry.to_device(layers)
    store = np.zeros((20, 2, 4, 33), "u1")
    swapped = [store[:, 0], store[:, 1]]
    slots, out, back = rng.permutation(20)[:9], rng.integers(0, 50, 9), rng.permutation(50)[:9]
    gpuferry.copy_blocks_async(swapped, cache, slots, gpuferry.to_device(out))
    gpuferry.copy_blocks(cache, swapped, back.tolist(), torch.from_numpy(slots).int())
    expected = np.zeros_like(store)
    for index, layer in enumerate(layers):
        expected[slots, index] = layer[back] = layer[out]
        assert (gpuferry.to_host(cache[index]) == layer).all()
    assert (store == expected).all()
    gpuferry.copy_blocks(store, store, [0, 1], [1, 0])
    assert (store[:2] == expected[1::-1]).all()


def test_blocks_of_tensors_keep_the_streams_order(gpu):
    cache, store = gpu.put(torch.arange(8).byte().view(4, 2)), torch.zeros(3, 2, dtype=torch.uint8)
    gpuferry.copy_blocks(cache, cache, [0], [3])
    with gpu.held():
        gpuferry.copy_blocks_async(store, cache, [2, 0], [0, 1])
        gpu.fill(cache, 9)
    gpu.synchronize()
    assert store.tolist() == [[2, 3], [0, 0], [6, 7]]


def test_bad_blocks_are_refused_and_nothing_is_written():
    cache, store = gpuferry.to_device(np.ones((4, 6))), np.zeros((3, 6))
    for to, of, kind, words in [
        ([0, 3], [0, 1], IndexError, "dst has 3 blocks, and none numbered 3"),
        ([0], [-1], IndexError, "none numbered -1"),
        ([1, 1], [0, 1], ValueError, "1 more than once"),
        ([-1, 2], [0, 1], IndexError, "dst has 3 blocks, and none numbered -1"),
        ([1 << 40, 0, 1 << 40], [0, 1, 2], ValueError, f"{1 << 40} more than once"),
        ([0], [0, 1], ValueError, "1 dst_indices and 2"),
        ([0.5], [0], TypeError, "integers"),
    ]:
        with pytest.raises(kind, match=words):
            gpuferry.copy_blocks(store, cache, to, of)
    with pytest.raises(ValueError, match=r"one range.* at \[1\]"):
        gpuferry.copy_blocks([store, np.zeros((3, 12))[:, ::2]], [cache, cache], [0], [0])
    gpuferry.copy_blocks(store, cache, [], [])
    assert not store.any()


@pytest.fixture
def shards(tmp_path, monkeypatch):
    save_file = pytest.importorskip("safetensors.torch").save_file
    monkeypatch.setattr(_safetensors, "_WINDOW", 5000)
    files = {
        "one.safetensors": {f"layer{i}": torch.randn(i * 700).bfloat16() for i in range(9)},
        "two.safetensors": {
            "mask": torch.rand(3, 5) > 0.5,
            "step": torch.tensor(7),
            "small": torch.randn(3).to(torch.float8_e4m3fn),
        },
    }
    for file, tensors in files.items():
        save_file(tensors, tmp_path / file, {"format": "pt"})
    return files


def assert_loaded(loaded, expected):
    assert loaded.keys() == expected.keys()
    for name, tensor in gpuferry.to_host(loaded).items():
        assert tensor is not loaded[name] and tensor.dtype == expected[name].dtype
        assert torch.equal(tensor.float(), expected[name].float())


def test_safetensors_load_from_a_file_an_index_or_a_folder(shards, tmp_path):
    one, two = shards.values()
    assert_loaded(gpuferry.load_safetensors(tmp_path / "two.safetensors"), two)
    assert_loaded(gpuferry.load_safetensors(str(tmp_path)), one | two)
    del one["layer4"]
    weight_map = {name: file for file, tensors in shards.items() for name in tensors}
    (tmp_path / "model.safetensors.index.json").write_text(json.dumps({"weight_map": weight_map}))
    assert_loaded(gpuferry.load_safetensors(tmp_path), one | two)
    arrays = gpuferry.to_host(gpuferry.load_safetensors(tmp_path, framework="numpy"))
    assert arrays["layer1"].dtype.name == "bfloat16" and arrays["step"] == 7
    assert "one.safetensors" not in Path("/proc/self/maps").read_text()


def test_safetensors_give_tensors_on_a_gpu(gpu, shards, tmp_path):
    loaded = gpuferry.load_safetensors(tmp_path / "one.safetensors")
    assert all(gpu.has(tensor) for tensor in loaded.values())
    assert_loaded(loaded, shards["one.safetensors"])


def test_broken_checkpoints_are_refused(shards, tmp_path):
    whole = (tmp_path / "one.safetensors").read_bytes()
    (tmp_path / "copy.safetensors").write_bytes(whole)
    with pytest.raises(ValueError, match=r"more than one file .* has layer0"):
        gpuferry.load_safetensors(tmp_path)
    for broken in b"", whole[:-1], whole + b"\0":
        (tmp_path / "copy.safetensors").write_bytes(broken)
        with pytest.raises(ValueError, match=r"copy.safetensors is not a valid"):
            gpuferry.load_safetensors(tmp_path / "copy.safetensors")
    (tmp_path / "index.json").write_text('{"weight_map": {"lost": "two.safetensors"}}')
    with pytest.raises(ValueError, match=r"puts lost in .*two"):
        gpuferry.load_safetensors(tmp_path / "index.json")
    with pytest.raises(FileNotFoundError):
        gpuferry.load_safetensors(tmp_path / "missing.safetensors")
