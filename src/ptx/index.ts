// What the compiler, the runtime and the commands need to know about PTX text. The simulator also uses the parser.
export { decodeOpcode, type MemoryOrder, type MemoryScope, type Opcode, type StateSpace } from './decoder.js';
export { demangleName, demangleVariableName } from './demangler.js';
export { scanInstructions, type ScannedInstruction } from './fragment.js';
export { blankCommentsAndStrings } from './lexer.js';
export { findPositionOfPtxLine, isToolkitHeader } from './line-table.js';
export {
  parseParameter,
  PtxOutline,
  type AlignedParameter,
  type ExternalParameter,
  type OutlinedEntry,
} from './outline.js';
export { stripPadding } from './validation.js';
