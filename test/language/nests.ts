// Seeded nests of branches, loops and early exits, on which the lanes of a warp disagree at every level.
import { seededRandom } from 'warpstep';
import { createModuleText } from './harness.js';

export const THREADS = 96;

/** ptxas generates additional branches for most of these. */
const WORK = [
  'mix(#);',
  'mix(Math.floor(out[me] / (1.5 + (state & 7))) & 255);',
  'mix(Math.floor(Math.sqrt(state >>> 1)));',
  'mix(Number(BigInt(state >>> 1) * 4099n / BigInt(3 + (state & 63)) & 255n));',
  'mix(Math.floor(Math.fround(Math.fround(state & 0xffff) / Math.fround(1 + (state & 7)))));',
  'for (let k = 0; k < (state & 7); k++) out[me] ^= k + #;',
  'if (draw() < 8) mix(#); else if (draw() < 8) out[me] ^= #;',
];

/** `@` is the next level, `~` some work and `#` the level's number. */
const LEVELS = [
  'if (draw() > 0) { ~ @ ~ }',
  'if (draw() > 0) { ~ @ }',
  'if (draw() === 0) { ~ } else { ~ @ }',
  'if (draw() > 0) { @ ~ } else { ~ }',
  'if (draw() === 0) { ~ } else if (draw() > 0) { @ } ~',
  'for (let i# = 0, n# = draw() < 2 ? 2 : 1; i# < n#; i#++) { @ ~ }',
  'for (let i# = 0; i# < 3; i#++) { if (draw() < 2) continue; @ if (draw() > 1) break; ~ }',
  'do { ~ @ } while (draw() < 2); ~',
  'level#: { if (draw() === 0) break level#; @ if (draw() < 4) break level#; ~ } ~',
  'mix((() => { if (draw() === 0) return 1; @ if (draw() < 4) return 2; ~ return 3; })());',
];

/** Levels that can enclose a collective, since all threads get the same result from `vote()`. */
const UNIFORM_LEVELS = [
  'if (vote() > 0) { ~ @ }',
  'if (vote() > 0) { @ ~ } else { ~ }',
  'if (vote() === 0) { ~ } else if (vote() > 0) { @ }',
  'for (let i# = 0, n# = vote() < 2 ? 2 : 1; i# < n#; i#++) { ~ @ ~ }',
  'for (let i# = 0; i# < 3; i#++) { if (vote() < 2) continue; @ if (vote() > 1) break; ~ }',
  'do { ~ @ } while (vote() < 2); ~',
  'level#: { if (vote() === 0) break level#; @ if (vote() < 4) break level#; ~ } ~',
];

/** Statements that leave a thread's answer in `out[me]`. `around` more levels enclose them and a call of `synchronize`. */
export function generateNest(seed: number, depth: number, around = 0): string {
  const random = seededRandom(seed, 0);
  const pickRandomElement = (list) => list[Math.floor(random() * list.length)];
  let nest = '~';
  for (let level = 0; level <= depth + around; level++) {
    if (level === depth + 1) nest += ' synchronize();';
    const text = level === 0 ? nest : pickRandomElement(level > depth ? UNIFORM_LEVELS : LEVELS);
    nest = text
      .replaceAll('~', () => pickRandomElement(WORK))
      .replaceAll('#', `${level}`)
      .replace('@', nest);
  }
  return `
    let state = Math.imul(me + 1, 0x2c1b3c6d);
    const draw = () => (state = (Math.imul(state, 1664525) + 1013904223) | 0) >>> 28;
    let votes = out[me];
    const vote = () => (votes = (Math.imul(votes, 1664525) + 1013904223) | 0) >>> 28;
    const mix = (value) => { out[me] = (Math.imul(out[me], 31) ^ value) & 0xffff; };
    ${nest}`;
}

export function createKernelModule(nest: string, collective = 'block.sync()'): string {
  return createModuleText(
    `const me = block.rank, synchronize = () => ${collective}; ${nest} return block.sum(out[me]);`,
    {
      parameters: 'out: Int32Array',
    },
  );
}
