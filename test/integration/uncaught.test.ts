// An error from a kernel that nothing catches prints its message and no more.
import { describe, expect, test } from 'vitest';
import { CLI, createPackageJson, Project, SLOW } from './project.js';

const createProgram = (body: string, ending: string) => `import { kernel } from 'warpstep';
const app = kernel((a: Int32Array) => ${body}).with({ blocks: 1, threadsPerBlock: 1 });
${ending}.run(new Int32Array(1));`;

const node = process.execPath;

describe('an uncaught error', SLOW, () => {
  const runProgram = (text: string, ...nodeArgs: string[]) =>
    Project.createLinkedProject({ ...createPackageJson('module'), 'app.ts': text }).runCommand(
      node,
      ...nodeArgs,
      'app.ts',
    );

  test.each([
    ['KernelError', createProgram('a[1]', 'await app'), [CLI, 'run']],
    ['CompileError', createProgram('Math.random()', 'void app'), ['--import', 'warpstep/register']],
  ])('a %s', async (name, text, nodeArgs) => {
    const { status, stderr } = await runProgram(text, ...nodeArgs);
    expect(stderr).toMatch(new RegExp(`^${name}: [^]*\\n  in app \\(.*app.ts:2:39\\)\\n$`));
    expect(status).toBe(1);
  });

  test("the program's own handler comes first", async () => {
    const handled = "process.on('uncaughtException', (error) => console.log(error.kind)); await app";
    expect(await runProgram(createProgram('a[1]', handled), CLI, 'run')).toMatchObject({
      stdout: 'bounds\n',
      stderr: '',
    });
  });
});
