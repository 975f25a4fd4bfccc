"""CuPy's side of the host suite, as one line of JSON. Arguments: samples, launches per sample."""

import json
import random
import sys
import time

import cupy

samples, launches = (int(word) for word in sys.argv[1:])
counter = cupy.zeros(1, cupy.int32)
synchronize_device = cupy.cuda.Device().synchronize


def create_increment_kernel(step):
    return cupy.RawKernel(f'extern "C" __global__ void increment(int* counter) {{ counter[0] += {step}; }}', "increment")


def time_launches(kernel, count):
    grid, block, arguments = (1,), (1,), (counter,)
    start = time.perf_counter()
    for _ in range(count):
        kernel(grid, block, arguments)
    synchronize_device()
    return time.perf_counter() - start


def collect_samples(measure):
    measure()
    return [measure() for _ in range(samples)]


# A random constant makes each kernel miss the disk caches of CuPy and of the driver.
first_calls = collect_samples(lambda: time_launches(create_increment_kernel(random.randrange(2**24)), 1) * 1e3)
increment = create_increment_kernel(1)
launch_times = collect_samples(lambda: time_launches(increment, launches) / launches * 1e6)
print(json.dumps({"version": cupy.__version__, "firstCallMs": first_calls, "launchUs": launch_times}))
