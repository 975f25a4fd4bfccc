// Lists the instructions in a fragment of PTX, such as an inline `ptx` template, without resolving its names.
import { decodeOpcode, type Opcode } from './decoder.js';
import { isName, splitTokens } from './lexer.js';

export interface ScannedInstruction {
  readonly opcode: Opcode;
  /** The names among its guard and operands: registers such as `%clusterid.x`, variables, labels and `$0`. */
  readonly names: readonly string[];
}

/** These directives end at the line break instead of at a semicolon. */
const LINE_DIRECTIVE = /^[ \t]*\.(loc|file)\b.*/gm;

/** Skips comments, strings, labels, braces and declarations in `fragment`. It accepts any text, and never throws. */
export function scanInstructions(fragment: string): ScannedInstruction[] {
  const tokens = splitTokens(fragment.replaceAll(LINE_DIRECTIVE, ''));
  const instructions: ScannedInstruction[] = [];
  for (let start = 0; start < tokens.length;) {
    if (tokens[start] === '{' || tokens[start] === '}') start++;
    else if (tokens[start + 1] === ':') start += 2;
    else {
      const semicolon = tokens.indexOf(';', start);
      const statement = tokens.slice(start, semicolon < 0 ? undefined : semicolon);
      start += statement.length + 1;
      if (statement[0]?.startsWith('.')) continue;
      const names = statement.filter(isName);
      const [text] = names.splice(statement[0] === '@' ? 1 : 0, 1);
      if (text !== undefined) instructions.push({ opcode: decodeOpcode(text), names });
    }
  }
  return instructions;
}
