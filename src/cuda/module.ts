// Compiles PTX with the driver, and unloads the module once nothing refers to it.
import { PtxError } from '../abi/backend.js';
import type { Context } from './context.js';
import type { Handle } from './driver-api.js';
import { getHostAddress } from './driver.js';

const JIT_OPTION = { errorLog: 5, errorLogBytes: 6 };
const LOG_BYTES = 4096;
/** The statuses that mean invalid PTX, with the reason to report if the log gives none. */
const INVALID_PTX_REASONS: ReadonlyMap<number, string> = new Map([
  [200, 'It is not a PTX module.'],
  [209, 'Its .target is not one that this GPU can run.'],
  [218, 'The driver gives no reason.'],
  [222, 'Its .version is newer than this driver.'],
]);

export interface CudaModule {
  readonly handle: Handle;
}

const moduleFinalizer = new FinalizationRegistry<{ context: Context; handle: Handle }>(
  ({ context, handle }) =>
    context.releaseWhenIdle((driver) => driver.callToRelease('cuModuleUnload', handle)),
);

export function loadModule(context: Context, ptx: string): CudaModule {
  const { driver } = context;
  const log = Buffer.alloc(LOG_BYTES);
  const output = new BigUint64Array(1);
  const options = Int32Array.of(JIT_OPTION.errorLog, JIT_OPTION.errorLogBytes);
  const values = BigUint64Array.of(BigInt(getHostAddress(log)), BigInt(LOG_BYTES));
  const status = driver.raw.cuModuleLoadDataEx(output, ptx, options.length, options, values);
  if (INVALID_PTX_REASONS.has(status)) {
    const [, line, message] =
      /(?:line (\d+);)? *(?:error|fatal) *: (.*)/.exec(log.toString('utf8', 0, log.indexOf(0))) ?? [];
    throw new PtxError(message ?? INVALID_PTX_REASONS.get(status)!, line ? Number(line) : undefined);
  }
  driver.checkStatus('cuModuleLoadDataEx', status);
  const module = { handle: Number(output[0]) };
  context.mayPrint ||= ptx.includes('vprintf');
  moduleFinalizer.register(module, { context, ...module });
  return module;
}
