from collections.abc import Callable
from typing import TypeAlias

version: str

class Error(RuntimeError): ...
class DeviceError(Error, ValueError): ...

# Both give the gpuferry context, the device's id, and the API's own context or HIP's ordinal.
def open(device: str, /) -> tuple[int, str, int]: ...
def attach_opencl(command_queue: int, /) -> tuple[int, str, int]: ...
def close(context: int, /) -> None: ...
def pinned_bytes(context: int, /) -> int: ...

# Queues and buffers are capsules that release them. A buffer comes with its address or cl_mem.
def create_queue(context: int, stream: int, inline: bool, /) -> object: ...
def create_buffer(context: int, size: int, /) -> tuple[object, int]: ...

# The context, the queue or None for its own, whether to upload, an event to ask for or 0, and
# the list that gets each ticket.
Lane: TypeAlias = tuple[int, object, bool, int, list[int]]
# A cl_mem or 0, the offset in it or the GPU address, and the host address. A piece adds its size.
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

# Of a NumPy array's first element, in a tenth of the time that `ctypes.data` takes.
def address_of(array: object, /) -> int: ...
def advise_huge_pages(address: int, size: int, /) -> None: ...
def is_resident(address: int, /) -> bool: ...
def parse_size(text: str, /) -> int: ...

# Calls the function. If Ctrl-C or sys.exit() interrupts it, calls it again and raises that later.
def finalize(function: Callable[..., object], /, *arguments: object) -> object: ...

# ---- Images. Images, captures and frames are capsules that release them. ----

Size: TypeAlias = tuple[int, int]
Planes: TypeAlias = tuple[int, int, int]
# The level, (x, y, width, height), (z, depth) and flags. Then the conversion's format or 0, size,
# matrix, range, siting, flags and alignment. Last, the first plane's row pitch.
Region: TypeAlias = tuple[
    int, tuple[int, int, int, int], Size, int, int, Size, int, int, int, int, int, int
]

def formats() -> dict[str, int]: ...
def attach_opengl(loader: int, /) -> int: ...
def progress(context: int, /) -> None: ...

# Both give the image, its format and its size.
def wrap_texture(context: int, name: int, target: int, /) -> tuple[object, str, Size]: ...
def wrap_framebuffer(
    context: int, name: int, attachment: int, size: Size, /
) -> tuple[object, str, Size]: ...

# The result's bytes, format and size, and its planes' offsets and pitches.
def measure(image: object, region: Region, /) -> tuple[int, str, Size, Planes, Planes]: ...
def download_image(
    image: object, region: Region, host: int, size: int, tickets: list[int], /
) -> None: ...

# A submit waits up to `seconds` for room, and gives False if it has dropped its frame.
def create_capture(context: int, frames: int, seconds: float, /) -> object: ...
def submit_frame(capture: object, image: object, region: Region, tag: int, /) -> bool: ...

# The frame, its format and size, its planes' addresses and pitches, (sequence, tag, time) and its
# converter. None when the time is up, and EOFError after the last.
def next_frame(
    capture: object, seconds: float, /
) -> tuple[object, str, Size, Planes, Planes, tuple[int, int, int], int] | None: ...
def finish_capture(capture: object, /) -> None: ...

# The frames that were submitted, and those of them that are waiting and that were dropped.
def capture_stats(capture: object, /) -> tuple[int, int, int]: ...

# ---- Rings. A producer is a capsule that closes it. ----

# Gives the ring, its path, the bytes in a slot, the number of slots, and the ticket of its end.
def create_ring(
    context: int,
    slot_bytes: int,
    slots: int,
    window_bytes: int,
    timeout_ns: int,
    first_timeout_ns: int,
    lossy: bool,
    path: str | None,
    /,
) -> tuple[int, str, int, int, int]: ...
def destroy_ring(ring: int, /) -> None: ...
def extend_ring(ring: int, context: int, cl_mem: int, address: int, size: int, /) -> None: ...
def slot_ticket(ring: int, sequence: int, /) -> int: ...

# Its position, size and time, or None if it was lost. BlockingIOError before it has landed, and
# EOFError if it never will.
def describe_slot(ring: int, sequence: int, /) -> tuple[int, int, int] | None: ...
def ring_stats(ring: int, /) -> tuple[int, int, int, int, int, int, int, float]: ...
def open_producer(path: str, /) -> object: ...

# Its address and size, or None when the time is up.
def acquire_slot(producer: object, seconds: float, /) -> tuple[int, int] | None: ...
def publish_slot(producer: object, size: int, /) -> None: ...
def finish_producer(producer: object, /) -> None: ...

# ---- Shares ----

# Allocates if `host` is 0. Gives the share, its host address, its device address or cl_mem, the
# verdict and the reason.
def create_share(
    context: int, host: int, size: int, policy: int, read_only: bool, /
) -> tuple[int, int, int, str, str]: ...
def destroy_share(share: int, /) -> None: ...
def hand_over(
    share: int, to_device: bool, offset: int, size: int, queue: object, tickets: list[int], /
) -> None: ...
