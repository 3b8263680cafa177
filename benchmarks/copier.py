"""A program that knows nothing of gpuferry. Each line of its input asks for some copies, as
"upload|download SIZE COUNT REST", and it answers with their seconds. The host address changes every
time. Its arguments are "cuda", "opencl" or "pyopencl", and the largest size."""

import ctypes
import json
import os
import sys
import time
from collections.abc import Callable
from ctypes import byref, c_size_t, c_uint, c_uint64, c_void_p

Copy = Callable[[bool, int, int], object]  # upload, host address, size

ROOM = int(sys.argv[2])
CL_DEVICE_TYPE_GPU = 4
CL_DEVICE_TYPE_ALL = 0xFFFFFFFF


def check(code: int) -> None:
    if code:
        sys.exit(f"the driver gave {code}")


def cuda() -> Copy:
    driver = ctypes.CDLL("libcuda.so.1")
    context, stream, memory = c_void_p(), c_void_p(), c_void_p()
    check(driver.cuInit(0))
    check(driver.cuDevicePrimaryCtxRetain(byref(context), 0))
    check(driver.cuCtxPushCurrent_v2(context))
    check(driver.cuStreamCreate(byref(stream), 1))
    check(driver.cuMemAlloc_v2(byref(memory), c_size_t(ROOM)))

    def copy(upload: bool, host: int, size: int) -> None:
        ends = (memory, c_void_p(host)) if upload else (c_void_p(host), memory)
        check(driver.cuMemcpyAsync(*ends, c_size_t(size), stream))
        check(driver.cuStreamSynchronize(stream))

    return copy


def opencl() -> Copy:
    cl = ctypes.CDLL("libOpenCL.so.1")
    platforms, count, device = (c_void_p * 16)(), c_uint(), c_void_p()
    check(cl.clGetPlatformIDs(len(platforms), platforms, byref(count)))
    for kind in CL_DEVICE_TYPE_GPU, CL_DEVICE_TYPE_ALL:
        for platform in platforms[: count.value]:
            if not device:
                cl.clGetDeviceIDs(c_void_p(platform), c_uint64(kind), 1, byref(device), None)
    for function in cl.clCreateContext, cl.clCreateCommandQueue, cl.clCreateBuffer:
        function.restype = c_void_p
    context = c_void_p(cl.clCreateContext(None, 1, byref(device), None, None, None))
    queue = c_void_p(cl.clCreateCommandQueue(context, device, c_uint64(0), None))
    buffer = c_void_p(cl.clCreateBuffer(context, c_uint64(0), c_size_t(ROOM), None, None))

    def copy(upload: bool, host: int, size: int) -> None:
        enqueue = cl.clEnqueueWriteBuffer if upload else cl.clEnqueueReadBuffer
        span = c_size_t(0), c_size_t(size), c_void_p(host)
        check(enqueue(queue, buffer, True, *span, 0, None, None))
        check(cl.clFinish(queue))

    return copy


def pyopencl() -> Copy:
    """Only downloads, each into a new array."""
    import numpy
    import pyopencl.array

    devices = [device for found in pyopencl.get_platforms() for device in found.get_devices()]
    device = max(devices, key=lambda device: device.type & CL_DEVICE_TYPE_GPU)
    queue = pyopencl.CommandQueue(pyopencl.Context([device]))
    array = pyopencl.array.to_device(queue, numpy.ones(ROOM, numpy.uint8))
    return lambda upload, host, size: array[:size].get()


def main() -> None:
    if "OMP_PROC_BIND" in os.environ:
        ctypes.CDLL("libgomp.so.1")  # which binds this thread as it loads
    copy = {"cuda": cuda, "opencl": opencl, "pyopencl": pyopencl}[sys.argv[1]]()
    memory = ctypes.create_string_buffer(ROOM)
    ctypes.memset(memory, 1, ROOM)
    copy(True, ctypes.addressof(memory), ROOM)
    turn = 0
    for line in sys.stdin:
        direction, size, count, rest = line.split()
        seconds = []
        for _ in range(int(count)):
            turn += 1
            host = ctypes.addressof(memory) + turn * max(int(size), 1 << 20) % ROOM
            if float(rest):
                time.sleep(float(rest))
            start = time.perf_counter()
            result = copy(direction == "upload", host, int(size))
            seconds.append(time.perf_counter() - start)
            del result
        print(json.dumps(seconds), flush=True)


main()
