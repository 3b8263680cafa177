from typing import TypeAlias

version: str

class Error(RuntimeError): ...
class DeviceError(Error, ValueError): ...

# Both give the gpuferry context, the device's id, and the API's own context.
def open(device: str, /) -> tuple[int, str, int]: ...
def attach_opencl(command_queue: int, /) -> tuple[int, str, int]: ...
def close(context: int, /) -> None: ...
def pinned_bytes(context: int, /) -> int: ...

# Queues and buffers are capsules that release them. A buffer comes with its address or cl_mem.
def create_queue(context: int, stream: int, inline: bool, /) -> object: ...
def create_buffer(context: int, size: int, /) -> tuple[object, int]: ...

# The context, the queue or None for its own, whether to upload, a CUDA event to ask for or 0, and
# the list that gets each ticket.
Lane: TypeAlias = tuple[int, object, bool, int, list[int]]
# A cl_mem or 0, the offset in it or the CUDA address, and the host address. A piece adds its size.
Place: TypeAlias = tuple[int, int, int]
Piece: TypeAlias = tuple[int, int, int, int]

def submit_pieces(lane: Lane, pieces: list[Piece], /) -> None: ...

# A dimension is its length, its stride on the host, and its stride on the device.
def submit_view(
    lane: Lane, place: Place, itemsize: int, dimensions: list[tuple[int, int, int]], /
) -> None: ...

# A side is the address of its int64 indices, its pitch, and how many blocks it has.
def submit_blocks(
    lane: Lane,
    place: Place,
    block_size: int,
    count: int,
    host: tuple[int, int, int],
    device: tuple[int, int, int],
    /,
) -> None: ...

# A ticket for the work that is on the queue's stream now.
def submit_marker(lane: Lane, /) -> None: ...

# Has an inline queue's stream wait for a ticket that was submitted with an event.
def hold_stream(queue: object, any_buffer: object, ticket: int, /) -> None: ...
def wait(ticket: int, seconds: float, /) -> bool: ...
def waitable(ticket: int, /) -> int: ...

# Data, byte offset, device, (code, bits, lanes), shape, strides in elements, and read-only.
def dlpack_import(
    capsule: object, /
) -> tuple[
    int, int, tuple[int, int], tuple[int, int, int], tuple[int, ...], tuple[int, ...] | None, bool
]: ...
def dlpack_export(
    owner: object,
    data: int,
    byte_offset: int,
    device: tuple[int, int],
    dtype: tuple[int, int],
    shape_and_strides: tuple[int, ...],
    versioned: bool,
    /,
) -> object: ...
def advise_huge_pages(address: int, size: int, /) -> None: ...
def is_resident(address: int, /) -> bool: ...
def parse_size(text: str, /) -> int: ...
