"""PyTorch's and CuPy's side of the algorithms suite, as lines of JSON.

Arguments: the sample count, the lengths for top-k and the lengths for wall times, each list joined by commas.
"""

import json
import statistics
import sys
import time

import cupy
import torch

sample_count = int(sys.argv[1])
top_k_lengths, wall_lengths = ([int(word) for word in argument.split(",")] for argument in sys.argv[2:])
synchronize_device = cupy.cuda.Device().synchronize


def generate_words(length):
    """The uniform words of bench/algorithms/inputs.ts."""
    word = cupy.uint32
    x = cupy.arange(length, dtype=word) * word(2654435761) + word(12345)
    x = (x ^ x >> word(16)) * word(0x7FEB352D)
    x = (x ^ x >> word(15)) * word(0x846CA68B)
    return x ^ x >> word(16)


def to_fractions(words):
    return (words >> cupy.uint32(8)).astype(cupy.float32) / cupy.float32(2**24)


def report_median(name, take_sample, **fields):
    samples = [take_sample() for _ in range(sample_count + 1)]
    print(json.dumps({"name": name, "microseconds": statistics.median(samples[1:]), **fields}), flush=True)


def time_top_k(values):
    start, stop = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    # Keeps the stream busy while the host queues the kernels.
    torch.cuda._sleep(2_000_000)
    start.record()
    torch.topk(values, 100)
    stop.record()
    stop.synchronize()
    return start.elapsed_time(stop) * 1e3


def time_call(call, reset):
    reset()
    synchronize_device()
    start = time.perf_counter()
    call()
    synchronize_device()
    return (time.perf_counter() - start) * 1e6


for length in top_k_lengths:
    values = torch.from_dlpack(to_fractions(generate_words(length)))
    synchronize_device()
    report_median(f"selectTopK,{length}", lambda: time_top_k(values), values=torch.topk(values, 100).values.tolist())

for length in wall_lengths:
    keys = generate_words(length)
    addends, fractions = (keys >> cupy.uint32(28)).astype(cupy.int32), to_fractions(keys)
    unsorted, output = keys.copy(), cupy.empty_like(addends)
    calls = {
        "sortKeys": unsorted.sort,
        "reduceArray": lambda: int(addends.sum(dtype=cupy.int32)),
        "scanInclusive": lambda: cupy.cumsum(addends, dtype=cupy.int32, out=output),
        "selectIf": lambda: keys[keys < cupy.uint32(2**31)],
        "computeHistogram": lambda: cupy.histogram(fractions, 256, (0, 1)),
    }
    for name, call in calls.items():
        report_median(f"{name},{length}", lambda: time_call(call, lambda: cupy.copyto(unsorted, keys)))
