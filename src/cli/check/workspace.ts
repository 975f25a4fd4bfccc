// Manages a check's child processes and temporary directory, none of which outlives the command.
import { spawn, type ChildProcess, type StdioOptions } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { getCompileCacheDir } from 'node:module';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';

const TERMINATION_SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP', 'SIGQUIT'] as const;
const MAX_OUTPUT_LENGTH = 2 ** 16;
/** A descendant that has left the process group may keep a child's pipes open after it has exited. */
const PIPE_TIMEOUT_MS = 500;
/** Each child is the leader of a process group, so that its descendants are killed with it. */
const HAS_GROUPS = process.platform !== 'win32';

export interface ProcessExit {
  readonly exitCode: number | null;
  readonly signal: NodeJS.Signals | null;
  /** The tail of the process's stdout and stderr. */
  readonly output: string;
}

export interface ProcessOptions {
  /** Added to the environment. */
  readonly variables?: NodeJS.ProcessEnv;
  /** By default stdin is empty, and stdout and stderr are captured. */
  readonly stdio?: StdioOptions;
}

export interface Job {
  readonly child: ChildProcess;
  /** Returns the tail of the output since the last call, which `ended` then omits. */
  readonly takeOutput: () => string;
  readonly ended: Promise<ProcessExit>;
  readonly stopProcess: () => void;
}

export class Workspace {
  readonly #directory = mkdtempSync(join(tmpdir(), 'warpstep-check-'));
  readonly #running = new Set<ChildProcess>();

  constructor() {
    process.on('exit', () => this.releaseResources());
    for (const signal of TERMINATION_SIGNALS) {
      process.once(signal, () => {
        this.releaseResources();
        process.kill(process.pid, signal);
      });
    }
  }

  /** Returns a new, empty directory. */
  createDirectory(): string {
    return mkdtempSync(join(this.#directory, 'part-'));
  }

  startProcess(
    command: string,
    args: readonly string[],
    { variables, stdio = ['ignore', 'pipe', 'pipe'] }: ProcessOptions,
  ): Job {
    const child = spawn(command, args, {
      env: { ...process.env, ...variables },
      stdio,
      detached: HAS_GROUPS,
    });
    if (child.pid !== undefined) this.#running.add(child);
    const stopProcess = (): void => this.#killProcessGroup(child);
    child.on('exit', () => {
      stopProcess();
      const closePipes = (): void => [child.stdout, child.stderr].forEach((stream) => stream?.destroy());
      // The immediate follows a poll, which reads what the pipes still hold.
      setTimeout(() => setImmediate(closePipes), PIPE_TIMEOUT_MS).unref();
    });
    let output = '';
    for (const stream of [child.stdout, child.stderr])
      stream
        ?.setEncoding('utf8')
        .on('data', (text: string) => (output = (output + text).slice(-MAX_OUTPUT_LENGTH)));
    const ended = once(child, 'close').then(() => ({
      exitCode: child.exitCode,
      signal: child.signalCode,
      output,
    }));
    const takeOutput = (): string => {
      const taken = output;
      output = '';
      return taken;
    };
    return { child, ended, stopProcess, takeOutput };
  }

  /** Starts one of Warpstep's own scripts, which shares this process's compile cache. */
  startScript(script: string, args: readonly string[], { variables, stdio }: ProcessOptions): Job {
    const cacheDirectory = getCompileCacheDir();
    return this.startProcess(process.execPath, [...process.execArgv, script, ...args], {
      variables: { ...variables, NODE_COMPILE_CACHE: cacheDirectory && dirname(cacheDirectory) },
      stdio,
    });
  }

  #killProcessGroup(child: ChildProcess): void {
    if (!this.#running.delete(child)) return;
    try {
      process.kill(HAS_GROUPS ? -child.pid! : child.pid!, 'SIGKILL');
    } catch {
      // The process group has already exited.
    }
  }

  releaseResources(): void {
    for (const child of this.#running) this.#killProcessGroup(child);
    rmSync(this.#directory, { recursive: true, force: true, maxRetries: 3 });
  }
}
