import pytest
import torch
from manual import python_blocks

import gpuferry

# The other pages' code runs beside the tests of their subjects.
BLOCKS = [block for page, block in python_blocks() if not page.startswith("python-")]


@pytest.mark.filterwarnings("ignore:torch.distributed is")
@pytest.mark.parametrize("block", BLOCKS, ids=range(len(BLOCKS)))
def test_the_manuals_python_runs(block, tmp_path):
    device = "cuda" if torch.cuda.is_available() else "cpu"
    model = torch.nn.Linear(8, 8, device=device)
    if "safetensors" in block:
        save_file = pytest.importorskip("safetensors.torch").save_file
        save_file(gpuferry.to_host(model.state_dict()), tmp_path / "model.safetensors")
    names = {
        "torch": torch,
        "loader": [torch.ones(2, 8)] * 3,
        "train_on": lambda batch: gpuferry.to_host(batch).sum(),
        "kv_cache": gpuferry.to_device([torch.ones(16, 2, 8) for _ in range(2)]),
        "gpuferry": gpuferry,
        "model": model,
        "weights": gpuferry.to_device({"weight": torch.ones(8, 8)}),
        "optimizer": torch.optim.SGD(model.parameters(), lr=1),
        "loss_of": lambda model: model.weight.sum(),
        "folder": tmp_path,
    }
    exec(block, names)
