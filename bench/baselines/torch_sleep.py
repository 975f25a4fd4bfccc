"""PyTorch's side of the sleep suite: CUDA event milliseconds, as one line of JSON. Arguments: cycle counts."""

import json
import sys

import torch


def time_sleep(cycles):
    start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    # Keeps the device busy while the host queues the rest, so that no launch gap is timed.
    torch.cuda._sleep(1_000_000)
    start.record()
    torch.cuda._sleep(cycles)
    end.record()
    end.synchronize()
    return start.elapsed_time(end)


time_sleep(1)
print(json.dumps({"version": torch.__version__, "milliseconds": [time_sleep(int(word)) for word in sys.argv[1:]]}))
