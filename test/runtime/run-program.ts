// Runs a program in a process of its own, after a prelude that defines a few kernels.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { text } from 'node:stream/consumers';
import { CLI, createPackageJson, Project } from '../integration/project.js';

const PRELUDE = `import { assert, grid, kernel, openDevice, type i32 } from 'warpstep';
const oneThread = { blocks: 1, threadsPerBlock: 1 };
const positive = kernel((x: i32) => assert(x > 0)).with(oneThread);
const spinForever = kernel(() => {
  for (;;); // stuck here
}).with(oneThread);
`;

export function startProgram(program, env = {}) {
  const project = Project.createLinkedProject({
    ...createPackageJson('module'),
    'main.ts': PRELUDE + program,
  });
  const child = spawn(process.execPath, [CLI, 'run', 'main.ts'], {
    cwd: project.directory,
    env: { ...process.env, ...env },
    timeout: 50_000,
    killSignal: 'SIGKILL',
  });
  const outcome = Promise.all([text(child.stderr), once(child, 'exit')]).then(
    ([stderr, [status, signal]]) => ({ stderr, status, signal }),
  );
  return { child, outcome };
}

export async function runProgram(program, env) {
  const { child, outcome } = startProgram(program, env);
  return { stdout: (await text(child.stdout)).trim(), ...(await outcome) };
}
