// Checks a whole CUDA program, or every program that a command starts. The substitute libcudart is preloaded into each
// process, and each one that calls it gets a server, which simulates its device.
import type { StdioOptions } from 'node:child_process';
import { closeSync, openSync, writeFileSync } from 'node:fs';
import { createServer, type Socket } from 'node:net';
import { join, parse, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { ServerSettings } from '../../../cudart/context.js';
import { BROKER_SOCKET, SOCKET_DIRECTORY_VARIABLE } from '../../../cudart/glue/protocol.js';
import { appendCheckEntry } from '../../../internal.js';
import { CompilationError, listCompilerFlags, runNvcc } from '../nvcc.js';
import { parseIntegerOption, UsageError, type Request, type SearchOptions } from '../options.js';
import type { SeedProcess, Target } from '../target.js';
import type { Job, ProcessExit, Workspace } from '../workspace.js';
import { buildRuntimeLibrary } from './runtime-library.js';

const SERVER = fileURLToPath(new URL('../../../cudart/server.js', import.meta.url));
/** How long a server may take to write its last entries after the command has ended. */
const SERVER_EXIT_TIMEOUT_MS = 5000;

/** Returns a path of the open directory `descriptor` that fits a socket address, and has no separator of `LD_PRELOAD`. */
function getShortPath(descriptor: number): string {
  return `/proc/${process.pid}/fd/${descriptor}`;
}

/** Returns the executable of the request's sources, or undefined for a single file without `main`. */
async function buildProgram(
  { file, moreSources, options }: Request,
  workspace: Workspace,
): Promise<string | undefined> {
  const sources = [file, ...moreSources].map((name) => resolve(name));
  const executable = join(workspace.createDirectory(), parse(file).name);
  const language = moreSources.length === 0 ? ['-x', 'cu'] : [];
  try {
    await runNvcc(
      workspace,
      ['-cudart', 'shared', '-g', ...language, ...listCompilerFlags(sources, options), ...sources],
      executable,
      sources.join(', '),
    );
    return executable;
  } catch (error) {
    const lacksMain =
      error instanceof CompilationError && /undefined (?:reference to|symbol:) .?main\b/.test(error.message);
    if (lacksMain && moreSources.length === 0) return undefined;
    throw error;
  }
}

/** Accepts the processes of one run, and starts a server for each. */
class Broker {
  readonly socketDirectory: string;
  readonly #descriptor: number;
  readonly #listener = createServer({ pauseOnConnect: true });
  readonly #servers = new Set<Job>();

  constructor(workspace: Workspace, settings: Omit<ServerSettings, 'socketDirectory'>) {
    const directory = workspace.createDirectory();
    const settingsFile = join(directory, 'settings.json');
    this.#descriptor = openSync(directory, 'r');
    this.socketDirectory = getShortPath(this.#descriptor);
    writeFileSync(settingsFile, JSON.stringify({ ...settings, socketDirectory: this.socketDirectory }));
    this.#listener.on('connection', (socket: Socket) => {
      const server = workspace.startScript(SERVER, [settingsFile], {
        stdio: ['ignore', 'pipe', 'pipe', socket],
      });
      socket.destroy();
      this.#servers.add(server);
      void server.ended.then(({ exitCode, signal, output }) => {
        if (this.#servers.delete(server) && exitCode !== 0 && signal !== 'SIGTERM')
          appendCheckEntry(settings.logFile, {
            unsupported: `The simulator ended with ${signal ?? 'an internal error'}.\n${output}`.trimEnd(),
          });
      });
    });
    this.#listener.listen(join(this.socketDirectory, BROKER_SOCKET));
  }

  /** Ends the servers. A program that has left the command's process group ends with its server. */
  async stopServers(): Promise<void> {
    this.#listener.close();
    const servers = [...this.#servers];
    using _timer = setTimeout(() => {
      this.#servers.clear();
      for (const server of servers) server.stopProcess();
    }, SERVER_EXIT_TIMEOUT_MS);
    for (const { child } of servers) child.kill('SIGTERM');
    await Promise.all(servers.map(({ ended }) => ended));
    closeSync(this.#descriptor);
  }
}

function prependToList(variable: string, path: string): NodeJS.ProcessEnv {
  return { [variable]: [path, process.env[variable]].filter(Boolean).join(':') };
}

/** Returns undefined if the request's file has no `main`. The program gets `stdio`. */
export async function createProgramTarget(
  request: Request,
  { residentBlocks, gpu }: SearchOptions,
  workspace: Workspace,
  stdio: StdioOptions,
): Promise<Target | undefined> {
  const { file, args, options } = request;
  if (process.platform !== 'linux')
    throw new UsageError(
      'A whole CUDA program can be checked only on Linux. Check one kernel with --kernel.',
    );
  const launchLimit = parseIntegerOption(options, 'launchLimit', 1);
  const libraryDirectory = workspace.createDirectory();
  const [command, { soname, functions, constants }] = await Promise.all([
    options.exec ? file : buildProgram(request, workspace),
    buildRuntimeLibrary(workspace, libraryDirectory),
  ]);
  if (command === undefined) return undefined;
  const libraryPath = getShortPath(openSync(libraryDirectory, 'r'));

  function startSeed(logFile: string, seed: number): SeedProcess {
    const settings = {
      library: { functions, constants },
      logFile,
      seed,
      residentBlocks,
      gpu,
      kernelFilters: options.kernelFilter,
      launchLimit,
    };
    const broker = new Broker(workspace, settings);
    const variables = {
      [SOCKET_DIRECTORY_VARIABLE]: broker.socketDirectory,
      ...prependToList('LD_PRELOAD', join(libraryPath, soname)),
      ...prependToList('LD_LIBRARY_PATH', libraryPath),
      // AddressSanitizer otherwise rejects any library that is loaded before its own.
      ...prependToList('ASAN_OPTIONS', 'verify_asan_link_order=0'),
    };
    const job = workspace.startProcess(command!, args, { variables, stdio });
    const waitForExit = async (): Promise<ProcessExit> => {
      try {
        return await job.ended;
      } catch (error) {
        throw new UsageError(`Cannot run ${file}: ${(error as Error).message}`);
      } finally {
        await broker.stopServers();
      }
    };
    return { ended: waitForExit(), stopProcess: job.stopProcess };
  }
  return {
    isCudaProgram: true,
    parameterNames: [],
    createRunner: (logFile) => (seed) => startSeed(logFile, seed),
  };
}
