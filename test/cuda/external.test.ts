// Other libraries' calls and memory, and the cuBLAS binding, against the fake driver.
import { describe, expect, test, vi } from 'vitest';
import { kernel, openDevice } from 'warpstep';
import { multiplyMatrices } from 'warpstep/cublas';
import { defineProductTests } from '../cublas/products.js';
import { defineExternalTests } from '../runtime/external-calls.js';
import { createFakeCublas } from './fake-cublas.js';
import { FakeDriver } from './fake-driver.js';

const driver = new FakeDriver([{}, {}]);
const device = openDevice('cuda:0');

defineExternalTests(device);

describe('cuBLAS', () => {
  const cublas = createFakeCublas(driver);
  const multiplyOnes = (options = {}, c = new Float32Array(1)) =>
    multiplyMatrices(Float32Array.of(1), Float32Array.of(1), c, { m: 1, n: 1, k: 1, device, ...options });

  test('says how to install a library that is missing or too old', async () => {
    await expect(multiplyOnes()).rejects.toThrow(
      /cuBLAS was not found: libcublas.so.13 or .* Install the CUDA toolkit/,
    );
    vi.stubEnv('WARPSTEP_CUBLAS_LIBRARY', '/old/libcublas.so');
    await expect(multiplyOnes()).rejects.toThrow(
      'WARPSTEP_CUBLAS_LIBRARY is set, but that file does not load',
    );
    driver.libraries.set('/old/libcublas.so', createFakeCublas(driver, 10).functions);
    await expect(multiplyOnes()).rejects.toThrow(
      /\/old\/libcublas.so\) is too old: it is version 10.* Install/,
    );
    driver.libraries.set('/old/libcublas.so', {});
    await expect(multiplyOnes()).rejects.toThrow(/is too old: .*cublasGetProperty/);
    vi.unstubAllEnvs();
  });

  test('is found in the toolkit, and its first call waits until a kernel with a timeout has been stopped', async () => {
    vi.stubEnv('CUDA_HOME', '/toolkit');
    driver.libraries.set('/toolkit/lib64/libcublas.so.12', cublas.functions);
    const spinForever = kernel(() => {
      for (;;);
    }).with({ blocks: 1, threadsPerBlock: 1, stream: device.stream(), timeoutMs: 30 });
    await device.sync();
    spinForever.compile();
    const stopped = expect(spinForever.run()).rejects.toThrow('stopped after 30 ms');
    const c = new Float32Array(1);
    await multiplyOnes({}, c);
    await stopped;
    expect(c[0]).toBe(1);
  });

  test('records one event for consecutive products', async () => {
    const [a, c] = [device.array(Float32Array.of(3)), device.array(Float32Array, 1)];
    await device.sync();
    driver.callCounts.clear();
    await Promise.all([1, 2, 3].map(() => multiplyMatrices(a, a, c, { m: 1, n: 1, k: 1 })));
    expect(driver.callCounts.get('cuEventRecord')).toBe(1);
    expect([...(await c.read())]).toEqual([9]);
  });

  defineProductTests(device, 8);

  test('asks for TF32 only if allowed, on each GPU with its own handle', async () => {
    await multiplyOnes();
    await multiplyOnes({ allowTf32: true, device: openDevice('cuda:1') });
    expect(cublas.computeTypes.slice(-2)).toEqual([68, 77]);
  });

  test('rejects with a status once, and leaves the output unchanged', async () => {
    const c = Float32Array.of(5);
    driver.injectedStatuses.set('cublasGemmEx', 15);
    await expect(multiplyOnes({}, c)).rejects.toThrow(
      'cuBLAS failed: not supported (cublasGemmEx, status 15)',
    );
    await device.sync();
    expect(c[0]).toBe(5);
  });
});
