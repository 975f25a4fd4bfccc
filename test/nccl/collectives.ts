// What each rank checks, with the real NCCL or the fake one.
import assert from 'node:assert/strict';
import { grid, kernel, type i32 } from 'warpstep';

const add = kernel((data: Int32Array, amount: i32) => {
  for (const index of grid.range(data.length)) data[index] += amount;
});
const REDUCERS = { sum: (a, b) => a + b, product: (a, b) => a * b, min: Math.min, max: Math.max };

/** Calls with an Int32Array of 8 elements in which rank 0 differs from the others, and the signatures that it reports. */
export const MISMATCHED_CALLS = {
  length: {
    signatures:
      'allReduce of 8 elements of Int32Array by sum on this rank, but allReduce of 7 elements of Int32Array by sum',
    call: (communicator, data) => communicator.allReduce(data.subarray(Math.sign(communicator.rank))),
  },
  operator: {
    signatures:
      'allReduce of 8 elements of Int32Array by max on this rank, but allReduce of 8 elements of Int32Array by min',
    call: (communicator, data) => communicator.allReduce(data, communicator.rank === 0 ? 'max' : 'min'),
  },
  collective: {
    signatures:
      'broadcast of 8 elements of Int32Array from rank 1 on this rank, but allReduce of 8 elements of Int32Array by sum',
    call: (communicator, data) =>
      communicator.rank === 0 ? communicator.broadcast(data, 1) : communicator.allReduce(data),
  },
  type: {
    signatures: 'message of 8 elements of Int32Array on this rank, but message of 8 elements of Float32Array',
    call: (communicator, data) =>
      communicator.rank === 0 ? communicator.receive(data, 1) : communicator.send(new Float32Array(8), 0),
  },
};

export async function checkCollectives(communicator, length) {
  const { rank, size, device } = communicator;
  const ranks = [...Array(size).keys()];
  const createPart = (owner) => Int32Array.from({ length }, (_, index) => 1000 * owner + index);

  for (const Type of [
    Int8Array,
    Uint8Array,
    Int32Array,
    Uint32Array,
    BigInt64Array,
    BigUint64Array,
    Float16Array,
    Float32Array,
    Float64Array,
  ]) {
    const toElements = (values) => Type.from(values, Type.name.startsWith('Big') ? BigInt : Number);
    for (const [operator, reduce] of Object.entries(REDUCERS)) {
      const values = toElements([rank + 1, 4 - rank]);
      await communicator.allReduce(values, operator);
      const columns = [ranks.map((each) => each + 1), ranks.map((each) => 4 - each)];
      assert.deepEqual(values, toElements(columns.map((column) => column.reduce((a, b) => reduce(a, b)))));
    }
  }

  // Nothing is awaited, so only the arrays order the kernels and the collectives.
  using data = device.array(createPart(rank));
  using whole = device.array(Int32Array, size * length);
  add.enqueue(data, 1);
  void communicator.allGather(data, whole);
  void communicator.broadcast(data, size - 1);
  add.enqueue(data, 1);
  void communicator.allReduce(data);
  assert.deepEqual(
    await data.read(),
    createPart(size - 1).map((value) => size * (value + 2)),
  );
  assert.deepEqual(
    [...(await whole.read())],
    ranks.flatMap((each) => [...createPart(each)].map((value) => value + 1)),
  );

  const ownPart = whole.subarray(rank * length, (rank + 1) * length).write(createPart(rank));
  await communicator.allGather(ownPart, whole);
  assert.deepEqual(
    [...(await whole.read())],
    ranks.flatMap((each) => [...createPart(each)]),
  );

  const [next, previous] = [(rank + 1) % size, (rank + size - 1) % size];
  await communicator.exchange({
    sends: [{ array: ownPart, peer: next }],
    receives: [{ array: data, peer: previous }],
  });
  assert.deepEqual(await data.read(), createPart(previous));

  const message = Int16Array.of(rank, -7, 9);
  if (rank === 0) await communicator.receive(message, 1);
  if (rank === 1) await communicator.send(message, 0);
  assert.deepEqual([...message], [rank === 0 ? 1 : rank, -7, 9]);
}
