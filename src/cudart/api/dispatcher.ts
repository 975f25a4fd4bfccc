// Receives the calls of one host thread, and runs the handler of each.
import type { Context } from '../context.js';
import { UnsupportedError } from '../errors.js';
import { DRIVER_FUNCTIONS } from '../glue/generator.js';
import { CALL_WORDS, MAX_ARGUMENTS } from '../glue/protocol.js';
import { CallSite } from '../host/call-site.js';
import type { HostThread } from '../host/host-thread.js';
import { ALLOCATION_HANDLERS } from './allocations.js';
import { Call, ThreadState, type Handlers } from './call.js';
import { COPY_HANDLERS } from './copies.js';
import { DEVICE_HANDLERS } from './devices.js';
import { GRAPH_NODE_HANDLERS } from './graph-nodes.js';
import { GRAPH_HANDLERS } from './graphs.js';
import { KERNEL_HANDLERS } from './kernels.js';
import { STREAM_HANDLERS } from './streams.js';

/** By the name of the function. A call of any other ends the check with an error that names it. */
const HANDLERS: Partial<Handlers> = {
  ...DEVICE_HANDLERS,
  ...ALLOCATION_HANDLERS,
  ...COPY_HANDLERS,
  ...KERNEL_HANDLERS,
  ...STREAM_HANDLERS,
  ...GRAPH_HANDLERS,
  ...GRAPH_NODE_HANDLERS,
};

/** A program that never waits is delayed when this many operations are queued, as it is on a GPU. */
const MAX_QUEUE_LENGTH = 4096;

function describeUnsupportedFunction(name: string): string {
  return DRIVER_FUNCTIONS.includes(name)
    ? "It calls the CUDA driver, so it has a static copy of the runtime or uses the driver API. Link it with nvcc's -cudart shared, or set CMAKE_CUDA_RUNTIME_LIBRARY to Shared."
    : `It calls ${name}, which the check does not support.`;
}

async function runHandler(call: Call): Promise<number> {
  const { context, state, site } = call;
  try {
    const handler = HANDLERS[site.functionName];
    if (!handler) throw new UnsupportedError(describeUnsupportedFunction(site.functionName));
    return (await handler(call.args, call)) ?? 0;
  } catch (error) {
    const { status } = context.reporter.reportCallError(error, call.site);
    state.lastStatus = status;
    return context.constants.getValue(status);
  }
}

export async function serveCalls(context: Context, thread: HostThread): Promise<never> {
  const state = new ThreadState(thread);
  for (;;) {
    const words = await thread.receiveWords(CALL_WORDS);
    if (context.executor.incompleteOperations.size >= MAX_QUEUE_LENGTH) await context.executor.drainQueue();
    const forwarded = context.settings.library.functions[Number(words[0])];
    const site = new CallSite(forwarded.name, context.host, words.subarray(1 + MAX_ARGUMENTS));
    thread.returnValue(await runHandler(new Call(context, state, site, forwarded, words.subarray(1))));
  }
}
