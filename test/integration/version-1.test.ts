// version-1-project.json holds a project with the output of `warpstep build` and `warpstep compile` at version 1.
import { readFileSync, utimesSync, writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { CLI, Project, SLOW } from './project.js';
import FILES from './version-1-project.json' with { type: 'json' };

const node = process.execPath;

test('version 1 output runs with the types that it had, and can be rebuilt in place', SLOW, async () => {
  const project = Project.createLinkedProject(FILES);
  expect(await project.getOutput(node, 'out/main.js')).toBe('["f32","f64"]');
  writeFileSync(project.getPath('src/data.txt'), 'two');
  await project.getOutput(node, CLI, 'build', 'src', '--out-dir', 'out');
  expect(await project.getOutput(node, 'out/main.js')).toBe('["f32","f32"]');
  expect(readFileSync(project.getPath('out/data.txt'), 'utf8')).toBe('two');
});

test('a file that is newer than the version 1 build around it is not overwritten', SLOW, async () => {
  const project = Project.createLinkedProject({ ...FILES, 'out/data.txt': 'edited' });
  const later = new Date(Date.now() + 3_600_000);
  utimesSync(project.getPath('out/data.txt'), later, later);
  const { stderr } = await project.runCommand(node, CLI, 'build', 'src', '--out-dir', 'out');
  expect(stderr).toContain('data.txt: it would overwrite a file');
});

test('version 1 PTX and manifests can be recompiled in place', SLOW, async () => {
  const project = Project.createLinkedProject(FILES);
  await project.getOutput(node, CLI, 'compile', 'kernels.ts', '--out-dir', 'ptx');
  expect(readFileSync(project.getPath('ptx/next.json'), 'utf8')).toContain(project.getPath('kernels.ts'));
});
