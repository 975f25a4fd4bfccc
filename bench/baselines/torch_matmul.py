"""PyTorch's side of the matrix suite: microseconds per product, as one line of JSON.

Arguments: the sample count, the products per sample, and the sides of the square matrices."""

import json
import sys

import torch


def time_products(side, dtype, sample_count, product_count):
    a, b = (torch.rand(side, side, device="cuda").to(dtype) for _ in range(2))
    c = torch.empty_like(a)
    samples = []
    for _ in range(sample_count + 1):
        start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        start.record()
        for _ in range(product_count):
            torch.mm(a, b, out=c)
        end.record()
        end.synchronize()
        samples.append(start.elapsed_time(end) * 1000 / product_count)
    return samples[1:]


sample_count, product_count, *sides = map(int, sys.argv[1:])
dtypes = {"Float16Array": torch.float16, "Float32Array": torch.float32, "Float64Array": torch.float64}
print(json.dumps({
    f"{name} {side}": time_products(side, dtype, sample_count, product_count)
    for name, dtype in dtypes.items()
    for side in sides
}))
