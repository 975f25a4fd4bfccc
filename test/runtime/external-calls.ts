// Tests of `enqueueExternal` and `wrapPointer`, for a real or a fake driver, which itself plays the other library.
import { createRequire } from 'node:module';
import { setTimeout } from 'node:timers/promises';
import { describe, expect, test, vi } from 'vitest';
import { assert, grid, kernel, runSequence, type i32 } from 'warpstep';

const add = kernel((data: Int32Array, amount: i32) => {
  for (const index of grid.range(data.length)) data[index] += amount;
});
const failAfterWrite = kernel((data: Int32Array) => {
  data[0] = 1;
  assert(data.length === 0, 'expected failure');
}).with({ blocks: 1, threadsPerBlock: 1 });

function bindLibrary() {
  const library = createRequire(import.meta.url)('koffi').load('libcuda.so.1');
  const bindFunction = (name, types) => {
    const call = library.func(name, 'int', types);
    return (...args) =>
      expect(call(...args.map((arg) => (typeof arg === 'bigint' ? Number(arg) : arg)))).toBe(0);
  };
  const bindGetter = (name, types) => {
    const call = bindFunction(name, ['void *', ...types]);
    return (...args) => {
      const output = new BigUint64Array(1);
      call(output, ...args);
      return output[0];
    };
  };
  return {
    copyBytes: bindFunction('cuMemcpyAsync', ['uint64', 'uint64', 'size_t', 'uint64']),
    setContext: bindFunction('cuCtxSetCurrent', ['uint64']),
    allocateBytes: bindGetter('cuMemAlloc_v2', ['size_t']),
    createContext: bindGetter('cuCtxCreate_v2', ['int', 'int']),
    getContext: bindGetter('cuCtxGetCurrent', []),
  };
}

export function defineExternalTests(device) {
  const library = bindLibrary();
  const queueCopy = (stream, target, source) =>
    stream.enqueueExternal({ reads: [source], writes: [target] }, (handles) =>
      library.copyBytes(handles.writes[0], handles.reads[0], source.byteLength, handles.stream),
    );

  describe('enqueueExternal', () => {
    test('is ordered by its arrays across streams and gates, and keeps them allocated', async () => {
      using producer = device.stream();
      using consumer = device.stream();
      const source = device.array(Int32Array.of(1, 2, 3, 4));
      using target = device.array(Int32Array, 4);
      await producer.gate(async () => {
        add.with({ stream: producer }).enqueue(source, 10);
        queueCopy(consumer, target.subarray(1), source.subarray(0, 3));
        source.fill(0).dispose();
        add.enqueue(target, 100);
        await setTimeout(5);
      });
      expect([...(await target.read())]).toEqual([100, 111, 112, 113]);
    });

    test('runs after a launch with a timeout in its own sequence', async () => {
      using source = device.array(Int32Array.of(1));
      using target = device.array(Int32Array, 1);
      await runSequence(
        { name: 'addAndCopy', writes: { source, target }, options: { timeoutMs: 20_000 } },
        (sequence) => {
          sequence.enqueue(add, source, 1);
          queueCopy(sequence, target, source);
        },
      );
      expect([...(await target.read())]).toEqual([2]);
    });

    test('passes poison from its reads to its writes', async () => {
      using source = device.array(Int32Array, 4);
      using target = device.array(Int32Array, 4);
      failAfterWrite.enqueue(source);
      queueCopy(device.defaultStream, target, source);
      await expect(target.read()).rejects.toThrow('expected failure');
      await expect(device.sync()).rejects.toThrow('expected failure');
    });

    test.each([
      [() => JSON.parse('{'), 'JSON'],
      [() => setTimeout(1).then(() => JSON.parse('{')), 'JSON'],
    ])('poisons its writes and fails the next sync if the callback fails (%#)', async (callback, message) => {
      using target = device.array(Int32Array, 4);
      device.defaultStream.enqueueExternal({ writes: [target] }, callback);
      await expect(target.read()).rejects.toThrow(message);
      await expect(device.sync()).rejects.toThrow(message);
      expect([...(await target.fill(2).read())]).toEqual([2, 2, 2, 2]);
    });

    test('poisons its writes if onComplete throws', async () => {
      using target = device.array(Int32Array, 4);
      device.defaultStream.enqueueExternal({ writes: [target], onComplete: () => JSON.parse('{') }, () => {});
      await expect(target.read()).rejects.toThrow('JSON');
      await expect(device.sync()).rejects.toThrow('JSON');
    });

    test('rejects invalid arrays and options at the call', () => {
      const disposed = device.array(Int32Array, 1);
      disposed.dispose();
      const enqueueWith = (access) => () => device.defaultStream.enqueueExternal(access, () => {});
      expect(enqueueWith({ reads: [new Int32Array(1)] })).toThrow(
        'reads[0] of enqueueExternal must be a device array',
      );
      expect(enqueueWith({ writes: [disposed] })).toThrow('writes[0] of enqueueExternal has been disposed');
      expect(enqueueWith({ write: [] })).toThrow('has no option write');
    });

    test("runs in the device's context, and no call changes the caller's", async () => {
      await device.sync();
      const [original, other] = [library.getContext(), library.createContext(0, 0)];
      try {
        const contexts = [];
        using data = device.array(Int32Array.of(1, 2));
        add.enqueue(data, 1);
        device.defaultStream.enqueueExternal({}, ({ context }) =>
          contexts.push(context, library.getContext()),
        );
        const hostData = Int32Array.of(5);
        await add.with({ device, checks: false }).run(hostData, 1);
        expect([...(await data.read()), ...data.peek(), ...hostData]).toEqual([2, 3, 2, 3, 6]);
        expect([...contexts, library.getContext()]).toEqual([original, original, other]);
      } finally {
        library.setContext(original);
      }
    });
  });

  describe('wrapPointer', () => {
    test('orders wrappers that overlap, and calls onDispose after their work', async () => {
      const address = library.allocateBytes(32);
      const onDispose = vi.fn();
      const whole = device.wrapPointer(Int32Array, address, 8, { onDispose }).fill(1);
      const view = whole.subarray(1);
      using tail = device.wrapPointer(Int32Array, address + 24n, 2);
      using stream = device.stream();
      await stream.gate(async () => {
        add.with({ stream }).enqueue(whole, 10);
        add.enqueue(tail, 100);
        whole.dispose();
        whole.dispose();
        await setTimeout(5);
        expect(onDispose).not.toHaveBeenCalled();
      });
      expect([...(await tail.read())]).toEqual([111, 111]);
      await vi.waitFor(() => expect(onDispose).toHaveBeenCalledOnce());
      await expect(view.read()).rejects.toThrow('disposed');
    });

    test('does not pass poison on to a later wrapper of the same memory', async () => {
      const address = library.allocateBytes(16);
      const first = device.wrapPointer(Int32Array, address, 4);
      const failed = expect(failAfterWrite.run(first)).rejects.toThrow('expected failure');
      first.dispose();
      using second = device.wrapPointer(Int32Array, address, 1);
      expect([...(await second.read())]).toEqual([1]);
      await failed;
    });

    test('rejects an address that is not valid for the array', async () => {
      const address = library.allocateBytes(16);
      const wrapWith = (pointer, length) => () => device.wrapPointer(Int32Array, pointer, length);
      expect(wrapWith(address + 2n, 1)).toThrow('a positive multiple of 4');
      expect(wrapWith(4096, 1)).toThrow('found no memory');
      expect(wrapWith(address, 2 ** 28)).toThrow('but its allocation ends after');
      using owned = device.array(Int32Array, 4);
      let ownedAddress;
      device.defaultStream.enqueueExternal({ reads: [owned] }, ({ reads }) => void (ownedAddress = reads[0]));
      await device.sync();
      expect(wrapWith(ownedAddress, 4)).toThrow('Use subarray or reinterpret');
    });
  });
}
