"""Trains a small model on large batches, and prints its losses. Arguments: a way, and a device."""

import sys
import threading

import torch

WAY, DEVICE = sys.argv[1:]
ROWS, WIDTH = 2048, 1024  # 8 MiB


class Batches(torch.utils.data.Dataset):
    def __len__(self):
        return 24

    def __getitem__(self, index):
        return torch.randn(ROWS, WIDTH, generator=torch.Generator().manual_seed(index))


def train(batch):
    loss = (model(batch) - batch).square().mean()
    loss.backward()
    optimizer.step()
    return loss


def capture(batch):
    """Another thread uploads meanwhile, on a stream and into memory that it already has."""
    side = torch.cuda.Stream()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        for _ in range(3):
            optimizer.zero_grad()
            train(batch)
    source = torch.ones(8 * ROWS, WIDTH)
    target = torch.zeros_like(source, device=DEVICE)
    torch.cuda.synchronize()

    def upload():
        with torch.cuda.stream(side):
            target.copy_(source, non_blocking=True)

    graph = torch.cuda.CUDAGraph()
    optimizer.zero_grad()
    with torch.cuda.graph(graph):
        loss = train(batch)
        thread = threading.Thread(target=upload)
        thread.start()
        thread.join()
    torch.cuda.synchronize()
    assert torch.equal(target.cpu(), source)
    return graph, loss


torch.manual_seed(0)
model = torch.nn.Sequential(
    torch.nn.Linear(WIDTH, WIDTH), torch.nn.Tanh(), torch.nn.Linear(WIDTH, WIDTH)
).to(DEVICE)
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
if WAY == "compiled":
    model = torch.compile(model, options={"triton.autotune_pointwise": False})
static = torch.zeros(ROWS, WIDTH, device=DEVICE)
if WAY == "graph":
    graph, loss = capture(static)
loader = torch.utils.data.DataLoader(
    Batches(), batch_size=None, num_workers=2, multiprocessing_context="fork"
)
for _ in range(2):  # the second epoch's workers are forked after large copies
    for batch in loader:
        static.copy_(batch, non_blocking=True)
        if WAY == "graph":
            graph.replay()
        else:
            optimizer.zero_grad()
            loss = train(static)
        print(loss.item())
print(sum(parameter.cpu().double().sum().item() for parameter in model.parameters()))
