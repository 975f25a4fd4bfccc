// Creates inline PTX instructions and substitutes their operands.
import { scanInstructions } from '../../ptx/index.js';
import { getIntegerConstant, type InlineAsm, type Value } from './ir.js';

/** Matches `$0`, `$1` and so on, and captures the index of the result. */
export const RESULT_PLACEHOLDER = /\$(0|[1-9]\d*)/g;

type Template = Pick<InlineAsm, 'text' | 'args' | 'results'>;

/** Returns the template's text, with `formatValue(value)` in place of each argument and result. */
export function fillTemplate(
  { text, args, results }: Template,
  formatValue: (value: Value) => string,
): string {
  const formatResult = (placeholder: string, index: string): string =>
    Number(index) < results.length ? formatValue(results[Number(index)]) : placeholder;
  return text
    .map(
      (piece, index) =>
        piece.replaceAll(RESULT_PLACEHOLDER, formatResult) +
        (index < args.length ? formatValue(args[index]) : ''),
    )
    .join('');
}

/** Returns text for the lexer. Integer constants keep their digits, which may be part of an opcode such as `.v4`. */
export function toScannableText(template: Template): string {
  return fillTemplate(template, (value) => String(getIntegerConstant(value) ?? '%operand'));
}

export function createInlineAsm(fields: Omit<InlineAsm, 'kind' | 'statements'>): InlineAsm {
  return { kind: 'inlineAsm', ...fields, statements: scanInstructions(toScannableText(fields)) };
}
