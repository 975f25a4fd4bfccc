// A build replaces only what a build wrote, and writes nothing unless it can write everything.
import { globSync, readFileSync, rmSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { buildDirectory } from '../../src/transform/build/index.js';
import { TransformError } from '../../src/transform/errors.js';
import { Project, type Files } from '../integration/project.js';

const SOURCES = { 'src/a.ts': 'export const a: number = 1;', 'src/lib/z.js': '', 'src/data.json': '[1]' };

function buildProject(project: Project, source = 'src', output = 'out'): void {
  buildDirectory(project.getPath(source), { outDir: project.getPath(output) });
}

function readFiles(project: Project, directory: string): Files {
  const paths = globSync('**', { cwd: project.getPath(directory) }).map((name) =>
    project.getPath(`${directory}/${name}`),
  );
  return Object.fromEntries(
    paths.filter((path) => statSync(path).isFile()).map((path) => [path, readFileSync(path, 'utf8')]),
  );
}

function expectRejection(project: Project, message: string, source = 'src', output = 'out'): void {
  const before = readFiles(project, output);
  expect(() => buildProject(project, source, output)).toThrow(TransformError);
  expect(() => buildProject(project, source, output)).toThrow(message);
  expect(readFiles(project, output)).toEqual(before);
}

test.each<[Files, string]>([
  [{ 'out/lib/z.js': '// mine' }, 'z.js: it would overwrite'],
  [{ 'out/data.json': '[2]' }, 'data.json: it would overwrite'],
  [
    { 'out/a.js.map': '{"version":3,"file":"a.js","sources":["../src/a.ts"]}' },
    'a.js.map: it would overwrite',
  ],
  [{ 'out/.warpstep-build.json': 'mine' }, '.warpstep-build.json: it would overwrite'],
  [{ 'out/a.js/notes.txt': 'mine' }, 'a.js: it is a directory'],
  [{ 'out/lib': 'mine' }, 'lib: it is not a directory'],
  [{ 'src/lib/z.js': 'const a = ;' }, 'z.js:1:11'],
])('stops before writing anything, given %o', (files, message) =>
  expectRejection(new Project({ ...SOURCES, ...files }), message),
);

test('does not build its output back over the sources', () => {
  const project = new Project({ ...SOURCES, 'src/lib/z.js': '// mine' });
  buildProject(project);
  expectRejection(project, 'z.js: it would overwrite', 'out', 'src');
});

test('rebuilds over its own output, until a copy has been edited', () => {
  const project = new Project(SOURCES);
  buildProject(project);
  writeFileSync(project.getPath('src/a.ts'), 'export const a: number = 2;');
  writeFileSync(project.getPath('src/data.json'), '[2]');
  rmSync(project.getPath('out/a.js.map'));
  buildProject(project);
  expect(readFiles(project, 'out')).toMatchObject({
    [project.getPath('out/a.js')]: expect.stringContaining('a = 2'),
    [project.getPath('out/data.json')]: '[2]',
  });
  writeFileSync(project.getPath('out/data.json'), '[3]');
  expectRejection(project, 'data.json: it would overwrite');
});

test.each([
  ['missing', 'link: it is a dangling or looping link'],
  ['link', 'link: it is a dangling or looping link'],
  ['.', 'link: it is a link to a directory that contains it'],
])('rejects a link to %s', (target, message) => {
  const project = new Project(SOURCES);
  symlinkSync(target, project.getPath('src/link'));
  expectRejection(project, message);
});
