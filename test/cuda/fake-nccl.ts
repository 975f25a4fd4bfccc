// A fake NCCL over the fake driver, for ranks in one process. Like the real one without blocking, it queues a call's
// work some time after the call has returned, and that work blocks its stream until the peers have sent their data.
const [INVALID_ARGUMENT, REMOTE_ERROR, IN_PROGRESS] = [4, 6, 7];
const ARRAY_TYPES = [
  Int8Array,
  Uint8Array,
  Int32Array,
  Uint32Array,
  BigInt64Array,
  BigUint64Array,
  Float16Array,
  Float32Array,
  Float64Array,
];
const OPERATORS = [(a, b) => a + b, (a, b) => a * b, (a, b) => (a > b ? a : b), (a, b) => (a < b ? a : b)];

export function createFakeNccl(driver, version = 22_800) {
  const communicators = [undefined];
  const groups = new Map();
  let groupedCalls;

  const viewElements = (address, count, type) => {
    const { buffer, byteOffset } = ArrayBuffer.isView(address)
      ? address
      : driver.viewBytes(Number(address), 0);
    return new ARRAY_TYPES[type](buffer, byteOffset, count);
  };
  /** Like the real one, it does not check that the lengths match. */
  const storeElements = (target, elements) => target.set(elements.subarray(0, target.length));
  const getChannel = ({ group }, from, to) =>
    group.channels.getOrInsertComputed(`${from}:${to}`, () => ({
      slots: [],
      sentCount: 0,
      receivedCount: 0,
    }));
  const takeSlot = (channel, counter) => (channel.slots[channel[counter]++] ??= Promise.withResolvers());
  const sendElements = (own, peer, elements) =>
    takeSlot(getChannel(own, own.rank, peer), 'sentCount').resolve(elements.slice());
  const receiveElements = (own, peer) => takeSlot(getChannel(own, peer, own.rank), 'receivedCount').promise;
  const gatherElements = (own, elements) => {
    for (const peer of own.group.members.keys()) sendElements(own, peer, elements);
    return Promise.all(own.group.members.keys().map((peer) => receiveElements(own, peer)));
  };

  function queueWork(handle, stream, work) {
    if (groupedCalls) return void groupedCalls.push({ handle, stream, work });
    const own = communicators[handle];
    if (own.status !== 0) return INVALID_ARGUMENT;
    own.status = IN_PROGRESS;
    setImmediate(() => {
      driver.queueCommand(stream, () => Promise.race([work(own), own.abort.promise]));
      if (own.status === IN_PROGRESS) own.status = 0;
    });
    return IN_PROGRESS;
  }

  function releaseCommunicator(handle) {
    communicators[handle].abort.resolve();
    communicators[handle] = undefined;
  }

  const functions = {
    ncclGetVersion: (output) => void (output[0] = version),
    ncclGetErrorString: (status) => `fake error ${status}`,
    ncclGetUniqueId: (output) => void crypto.getRandomValues(output),
    ncclCommInitRankConfig: (output, size, { bytes }, rank, [, , magic, , blocking]) => {
      if (magic !== 0xcafebeef || blocking !== 0) return INVALID_ARGUMENT;
      const group = groups.getOrInsertComputed(bytes.toHex(), () => ({
        members: Array(size).fill(undefined),
        channels: new Map(),
      }));
      group.members[rank] = { rank, group, status: IN_PROGRESS, abort: Promise.withResolvers() };
      output[0] = BigInt(communicators.push(group.members[rank]) - 1);
      if (group.members.every(Boolean)) for (const member of group.members) member.status = 0;
      return IN_PROGRESS;
    },
    ncclCommGetAsyncError: (handle, output) => void (output[0] = communicators[handle].status),
    ncclCommFinalize: () => {},
    ncclCommDestroy: releaseCommunicator,
    ncclCommAbort: (handle) => {
      for (const member of communicators[handle].group.members) if (member) member.status = REMOTE_ERROR;
      releaseCommunicator(handle);
    },
    ncclGroupStart: () => void (groupedCalls = []),
    ncclGroupEnd: () => {
      const calls = groupedCalls;
      groupedCalls = undefined;
      return (
        calls[0] &&
        queueWork(calls[0].handle, calls[0].stream, (own) => Promise.all(calls.map(({ work }) => work(own))))
      );
    },
    ncclAllReduce: (from, to, count, type, operator, handle, stream) =>
      queueWork(handle, stream, async (own) => {
        const parts = await gatherElements(own, viewElements(from, count, type));
        storeElements(
          viewElements(to, count, type),
          parts.reduce((a, b) => a.map((value, index) => OPERATORS[operator](value, b[index]))),
        );
      }),
    ncclBroadcast: (from, to, count, type, root, handle, stream) =>
      queueWork(handle, stream, async (own) => {
        storeElements(
          viewElements(to, count, type),
          (await gatherElements(own, viewElements(from, count, type)))[root],
        );
      }),
    ncclAllGather: (from, to, count, type, handle, stream) =>
      queueWork(handle, stream, async (own) => {
        for (const [rank, part] of (await gatherElements(own, viewElements(from, count, type))).entries())
          storeElements(viewElements(to, count * (rank + 1), type).subarray(count * rank), part);
      }),
    ncclSend: (from, count, type, peer, handle, stream) =>
      queueWork(handle, stream, async (own) => sendElements(own, peer, viewElements(from, count, type))),
    ncclRecv: (to, count, type, peer, handle, stream) =>
      queueWork(handle, stream, async (own) =>
        storeElements(viewElements(to, count, type), await receiveElements(own, peer)),
      ),
  };
  return { functions, countCommunicators: () => communicators.filter(Boolean).length };
}
