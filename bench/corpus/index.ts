// Kernels as a TypeScript programmer writes them on a first attempt, with no launch configuration. They measure
// the compiler on ordinary code, so they must not be rewritten to suit it.
import { BYTE_CASES } from './bytes.js';
import type { CorpusCases } from './corpus-case.js';
import { FIELD_CASES } from './fields.js';
import { GRAPH_CASES } from './graphs.js';
import { IMAGE_CASES } from './images.js';
import { PARTICLE_CASES } from './particles.js';
import { REDUCTION_CASES } from './reductions.js';
import { SPARSE_CASES } from './sparse.js';

export const CORPUS: CorpusCases = {
  ...IMAGE_CASES,
  ...FIELD_CASES,
  ...PARTICLE_CASES,
  ...GRAPH_CASES,
  ...SPARSE_CASES,
  ...BYTE_CASES,
  ...REDUCTION_CASES,
};
