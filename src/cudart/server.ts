// The process that serves one program's calls of the substitute libcudart. `warpstep check` starts it with the file of
// its settings as the argument, and the program's first connection as descriptor 3.
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer, Socket } from 'node:net';
import { join } from 'node:path';
import { serveCalls } from './api/dispatcher.js';
import { Context, type ServerSettings } from './context.js';
import { THREAD_ROLES } from './glue/protocol.js';
import { HeaderConstants } from './host/header-constants.js';
import { HostProcess } from './host/host-process.js';
import { HostThread } from './host/host-thread.js';

const settings = JSON.parse(readFileSync(process.argv[2], 'utf8')) as ServerSettings;
// The reporter writes its last entries on exit.
process.on('SIGTERM', () => process.exit());
const serviceThread = new HostThread(new Socket({ fd: 3 }).on('close', () => process.exit()));
const [processId, constantsAddress] = Array.from(await serviceThread.receiveWords(2), Number);
const { constants } = settings.library;
const values = await serviceThread.readBytes(
  constantsAddress,
  constants.length * BigInt64Array.BYTES_PER_ELEMENT,
);
const host = new HostProcess(processId, serviceThread);
const context = new Context(settings, host, new HeaderConstants(constants, new BigInt64Array(values.buffer)));

process.on('exit', () =>
  context.reporter.reportExit(
    context.executor.incompleteOperations.values().some(({ work }) => work?.kernelName !== undefined),
  ),
);

async function acceptThread(thread: HostThread): Promise<void> {
  const [role] = await thread.receiveWords(1);
  if (Number(role) === THREAD_ROLES.CALLBACKS) host.acceptCallbackThread(thread);
  else await serveCalls(context, thread);
}

const listener = createServer((socket) => void acceptThread(new HostThread(socket)));
await once(listener.listen(join(settings.socketDirectory, String(process.pid))), 'listening');
serviceThread.returnValue(process.pid);
