// Checks the code in the README and in every page under docs/. To write a block that passes:
// - Every `ts` block is type-checked. Blocks in other languages, `typescript` included, are not.
// - A program imports from 'warpstep' and declares all that it uses. It is also run, on the simulator, and must print
//   what each top-level `console.log(...); // text` says, and any block with no language that follows it at once.
//   It must exit with 0, or with 1 if that block shows an error.
// - Any other block is a fragment. It may use Warpstep's exports without importing them. List its other undeclared
//   names under its page in assumed.ts.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseSync } from 'oxc-parser';
import { isReferenceIdentifier, ScopeTracker, walk } from 'oxc-walker';
import { expect, test } from 'vitest';
import { CLI, createPackageJson, Project, ROOT } from '../integration/project.js';
import { readCodeBlocks, PAGES, type Block } from './pages.js';

const EXPORTS = new Set(
  ['.', 'lang', 'runtime', 'trace'].flatMap((directory) =>
    readFileSync(join(ROOT, 'dist', directory, 'index.d.ts'), 'utf8').match(/\w+(?=,| \})/g),
  ),
);

const TSCONFIG = {
  compilerOptions: {
    strict: true,
    noEmit: true,
    skipLibCheck: true,
    module: 'nodenext',
    target: 'es2026',
    types: ['node'],
    typeRoots: [join(ROOT, 'node_modules/@types')],
  },
};

function hasOwnImports(code: string): boolean {
  return code.includes("from 'warpstep");
}

function findUndeclaredNames(code: string): string[] {
  const { program } = parseSync('block.ts', code);
  const scopeTracker = new ScopeTracker({ preserveExitedScopes: true });
  walk(program, { scopeTracker });
  scopeTracker.freeze();
  const names = new Set<string>();
  walk(program, {
    scopeTracker,
    enter(node, parent) {
      if (node.type !== 'Identifier' || scopeTracker.getDeclaration(node.name)) return;
      // The label of a tuple element declares nothing and refers to nothing.
      if (parent?.type === 'TSNamedTupleMember') return;
      const isType = parent?.type === 'TSTypeReference';
      if (isType ? EXPORTS.has(node.name) && !hasOwnImports(code) : isReferenceIdentifier(node, parent))
        names.add(node.name);
    },
  });
  return [...names].filter((name) => !(name in globalThis));
}

function prepareBlock(block: Block) {
  // A row of a table is shown with its comma.
  const code = block.code.replace(/,\n$/, '');
  const declarations = findUndeclaredNames(code).map((name) =>
    EXPORTS.has(name) && !hasOwnImports(code)
      ? `import { ${name} } from 'warpstep';`
      : `declare const ${name}: import('../assumed.js').Assumed['${block.page}']['${name}'];`,
  );
  return {
    ...block,
    isProgram: hasOwnImports(code) && declarations.length === 0,
    file: `blocks/${block.page.replace('/', '-')}-${block.line}.ts`,
    // Padded, so that an error has the line number that it has in the page.
    module: `export {}; ${declarations.join(' ')}${'\n'.repeat(block.line - 1)}${code}`,
  };
}

const BLOCKS = PAGES.flatMap(readCodeBlocks)
  .filter(({ language }) => language === 'ts')
  .map(prepareBlock);

test('every block passes the type checker', async () => {
  const project = Project.createLinkedProject({
    ...createPackageJson('module'),
    'tsconfig.json': JSON.stringify(TSCONFIG),
    'assumed.ts': readFileSync(new URL('assumed.ts', import.meta.url), 'utf8'),
    ...Object.fromEntries(BLOCKS.map(({ file, module }) => [file, module])),
  });
  const tsc = join(ROOT, 'node_modules/typescript/bin/tsc');
  expect(await project.runCommand(process.execPath, tsc)).toMatchObject({
    stdout: '',
    stderr: '',
    status: 0,
  });
});

/** Normalizes `output`, since Node wraps long arrays and errors name the absolute path of `directory`. */
function normalizeOutput(output: string, directory: string): string {
  return output.replaceAll(`${directory}/`, '').replaceAll(/\s+/g, ' ').trim();
}

test.each(BLOCKS.filter(({ isProgram }) => isProgram))(
  'the program at $page:$line prints what the page says',
  async ({ code, printed }) => {
    const project = Project.createLinkedProject({ ...createPackageJson('module'), 'app.ts': code });
    const { stdout, stderr, status } = await project.runCommand(process.execPath, CLI, 'run', 'app.ts');
    expect(status, stderr).toBe(printed?.match(/^\w*Error: /m) ? 1 : 0);
    const comments = [...code.matchAll(/^console\.log\(.*\); \/\/ (.+)$/gm)].map(([, stated]) => stated);
    for (const stated of [...comments, printed ?? ''])
      expect(normalizeOutput(stdout + stderr, project.directory)).toContain(
        normalizeOutput(stated, project.directory),
      );
  },
);

test("the README's program is among those that are run", () => {
  expect(BLOCKS.some(({ page, isProgram }) => page === 'README.md' && isProgram)).toBe(true);
});
