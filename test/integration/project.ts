// A user's project in a temporary directory.
import { spawn, type ChildProcessWithoutNullStreams } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, realpathSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { text } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import { onTestFinished } from 'vitest';

export const ROOT = fileURLToPath(new URL('../..', import.meta.url));
export const CLI = join(ROOT, 'dist/cli/main.js');

/** Each test starts a few processes, perhaps on a busy machine. */
export const SLOW = { timeout: 60_000 };

export type Files = Record<string, string>;

export interface Outcome {
  readonly stdout: string;
  readonly stderr: string;
  readonly status: number | null;
  readonly signal: NodeJS.Signals | null;
}

/** The directory is removed when the test ends. Its path needs escaping in a URL. */
export class Project {
  readonly directory = realpathSync(mkdtempSync(join(tmpdir(), 'warpstep prüfung ')));
  /** The timeout of each command, in milliseconds. */
  timeout = SLOW.timeout;

  constructor(files: Files) {
    onTestFinished(() => rmSync(this.directory, { recursive: true, force: true }));
    for (const [name, content] of Object.entries(files)) {
      mkdirSync(dirname(this.getPath(name)), { recursive: true });
      writeFileSync(this.getPath(name), content);
    }
  }

  /** Creates a project of `files` whose `warpstep`, `tsx` and `vitest` packages link to this checkout. */
  static createLinkedProject(files: Files): Project {
    const project = new Project(files);
    mkdirSync(project.getPath('node_modules'), { recursive: true });
    symlinkSync(ROOT, project.getPath('node_modules/warpstep'), 'junction');
    for (const tool of ['tsx', 'vitest']) {
      symlinkSync(join(ROOT, 'node_modules', tool), project.getPath(`node_modules/${tool}`), 'junction');
    }
    return project;
  }

  getPath(name: string): string {
    return join(this.directory, name);
  }

  startCommand(command: string, ...args: string[]): ChildProcessWithoutNullStreams {
    const env = { ...process.env, WARPSTEP_DEVICE: 'sim', NO_COLOR: '1', FORCE_COLOR: undefined };
    return spawn(command, args, { cwd: this.directory, env, timeout: this.timeout });
  }

  async runCommand(command: string, ...args: string[]): Promise<Outcome> {
    const child = this.startCommand(command, ...args);
    const [stdout, stderr] = await Promise.all([
      text(child.stdout),
      text(child.stderr),
      once(child, 'close'),
    ]);
    return { stdout, stderr, status: child.exitCode, signal: child.signalCode };
  }

  /** Returns the stdout of `command`. Throws unless it exits with status 0. */
  async getOutput(command: string, ...args: string[]): Promise<string> {
    const { stdout, stderr, status } = await this.runCommand(command, ...args);
    if (status !== 0)
      throw new Error(`${[command, ...args].join(' ')} exited with ${status}:\n${stdout}${stderr}`);
    return stdout.trim();
  }
}

export function createPackageJson(type: string | undefined): Files {
  return { 'package.json': JSON.stringify({ name: 'app', type }) };
}
