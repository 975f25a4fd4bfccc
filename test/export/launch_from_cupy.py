"""Launches the output of `warpstep compile` from CuPy, as docs/other-languages.md describes."""
import json
import sys

import cupy as cp
import numpy as np

output_directory = sys.argv[1]
with open(f"{output_directory}/saxpy.json") as file:
    manifest = json.load(file)
saxpy = cp.RawModule(path=f"{output_directory}/saxpy.ptx").get_function(manifest["entry"])


def launch_saxpy(a, x, y):
    control = cp.zeros(manifest["controlBytes"] // 4, cp.uint32)
    report = cp.zeros(manifest["reportBytes"] // 4, cp.uint32)
    saxpy((64,), (256,), (np.float32(a), x, np.int32(x.size), y, np.int32(y.size), control, report))
    if report[0]:
        return manifest["sites"][int(control[2])]["kind"]
    return int(report[2])


x = cp.arange(100_000, dtype=cp.float32)
y = cp.ones_like(x)
print(json.dumps({"result": launch_saxpy(2, x, y), "last": float(y[-1]), "failure": launch_saxpy(2, x[:10], y)}))
