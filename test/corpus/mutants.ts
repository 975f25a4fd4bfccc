// Finds the memory orderings in src/lang, and weakens the IR of one of them at a time as a kernel is compiled.
import { globSync, readFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { parseSync, Visitor } from 'oxc-parser';
import {
  flattenInstructions,
  OPTIMIZATION_PASSES,
  rewriteBodies,
  stageChannel,
} from '../../dist/internal.js';

const LIBRARY_DIRECTORY = join(import.meta.dirname, '../../src/lang');

/** The functions that are called in order to order memory, apart from the methods of `atomic`. */
const ORDERING_CALLEES = new Set([
  'emitAtomic',
  'emitBarrier',
  'emitFence',
  'fence',
  'grid.sync',
  'block.sync',
  'warp.sync',
  'syncWarp',
  'syncBlock',
  'syncWholeBlock',
  'voteAnyInBlock',
  'countInBlock',
]);

const createOrderWeakening = (from, to) => (instruction) =>
  instruction.order === from && [{ ...instruction, order: to }];

/** Replaces a reducing barrier of this `mode` by inline PTX that sees only its own thread's condition. */
const createReductionWeakening = (mode, text) => (instruction) =>
  instruction.kind === 'barrier' &&
  instruction.mode === mode && [{ ...instruction, kind: 'inlineAsm', text, statements: [], effect: 'write' }];

/** Each returns the instructions that replace one, a step weaker, or false if it does not apply. */
const WEAKENINGS = {
  'no acquire': createOrderWeakening('acquire', 'relaxed'),
  'no release': createOrderWeakening('release', 'relaxed'),
  'release only': createOrderWeakening('acq_rel', 'release'),
  'acquire only': createOrderWeakening('acq_rel', 'acquire'),
  'not sequentially consistent': createOrderWeakening('sc', 'acq_rel'),
  'block scope': (instruction) =>
    ['gpu', 'sys'].includes(instruction.scope) &&
    instruction.order !== 'relaxed' && [{ ...instruction, scope: 'cta' }],
  removed: ({ kind, results, isWorkaround }) =>
    (kind === 'fence' || (kind === 'barrier' && results.length === 0 && !isWorkaround)) && [],
  'no count': createReductionWeakening('count', ['mov.u32 $0, %ntid.x; selp.b32 $0, $0, 0, ', ';']),
  'no vote': createReductionWeakening('any', ['mov.pred $0, ', ';']),
};

export interface Mutant {
  readonly site: string;
  readonly weakening: string;
}

function getCalleeName(callee) {
  return callee.type === 'MemberExpression' ? `${callee.object.name}.${callee.property.name}` : callee.name;
}

/** Returns the ordering calls of `file` as `[key, name]`, in the form of `SITES`. */
function findSites(file: string) {
  const { program } = parseSync(file, readFileSync(join(LIBRARY_DIRECTORY, file), 'utf8'));
  const counts = new Map<string, number>();
  const sites: [string, string][] = [];
  const visitCall = ({ callee, start }) => {
    const calleeName = getCalleeName(callee);
    if (!ORDERING_CALLEES.has(calleeName) && callee.object?.name !== 'atomic') return;
    const statement = program.body.find(({ end }) => start < end);
    const declaration = statement.declaration ?? statement;
    const name = `${file} ${(declaration.declarations?.[0] ?? declaration).id.name}: ${calleeName}`;
    const count = (counts.get(name) ?? 0) + 1;
    counts.set(name, count);
    sites.push([`${basename(file)}@${start}`, count === 1 ? name : `${name} ${count}`]);
  };
  new Visitor({ CallExpression: visitCall }).visit(program);
  return sites;
}

/** Maps "file@offset" to a name that survives most edits, such as "block/block.ts broadcastValues: syncWholeBlock". */
export const SITES = new Map(globSync('**/*.ts', { cwd: LIBRARY_DIRECTORY }).flatMap(findSites));

/** Returns the sites in the call stack of `location`. The compiler must run with WARPSTEP_LIBRARY_LINES. */
function getSitesInStack(location): string[] {
  if (!location) return [];
  const site = SITES.get(`${basename(location.file.module.file)}@${location.offset}`);
  return [...(site ? [site] : []), ...getSitesInStack(location.caller)];
}

/** Calls `listener` with each kernel's IR after the last pass, until the result is disposed. */
function subscribeToFinalIr(listener): Disposable {
  const handleStage = ({ stage, kernel }) => stage === OPTIMIZATION_PASSES.at(-1).name && listener(kernel);
  stageChannel.subscribe(handleStage);
  return { [Symbol.dispose]: () => stageChannel.unsubscribe(handleStage) };
}

/** Reports each mutant that applies to a kernel that is compiled before the result is disposed. */
export function collectMutants(reportMutant: (mutant: Mutant) => void): Disposable {
  return subscribeToFinalIr((kernel) => {
    for (const instruction of flattenInstructions(kernel.body)) {
      const weakenings = Object.keys(WEAKENINGS).filter((name) => WEAKENINGS[name](instruction));
      if (weakenings.length === 0) continue;
      const sites = getSitesInStack(instruction.location);
      if (sites.length === 0)
        throw new Error(`No call in ORDERING_CALLEES leads to this ${instruction.kind}.`);
      for (const site of sites) for (const weakening of weakenings) reportMutant({ site, weakening });
    }
  });
}

/** Applies the mutant to each kernel that is compiled before the result is disposed. */
export function applyMutant({ site, weakening }: Mutant): Disposable {
  const mutateInstruction = (instruction) => {
    const weakened = WEAKENINGS[weakening](instruction);
    return weakened && getSitesInStack(instruction.location).includes(site) ? weakened : instruction;
  };
  return subscribeToFinalIr((kernel) => {
    kernel.body = rewriteBodies(kernel.body, (body) => body.flatMap(mutateInstruction));
  });
}
