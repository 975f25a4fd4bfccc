import { describeSource } from '../nvcc/compile.js';
import { CASES, PROTOCOLS, RACE_FREE_CASES } from './cases.js';
import { definePairTests, defineRaceFreeTest } from './define-tests.js';

function defineCorpusTests(getKernel) {
  const getCorpusKernel = (name) => getKernel(name, 1, 1, { parameterNames: ['data', 'flags', 'out'] });
  for (const [name, pair] of Object.entries({ ...CASES, ...PROTOCOLS }))
    definePairTests(name, pair, (fixed) => getCorpusKernel(`${fixed ? 'corrected' : 'buggy'}::${name}`));
  for (const [name, launch] of Object.entries(RACE_FREE_CASES))
    defineRaceFreeTest(name, launch, () => getCorpusKernel(name));
}

describeSource('corpus', defineCorpusTests, new URL('cuda/', import.meta.url), ['-arch=sm_90 -lineinfo']);
