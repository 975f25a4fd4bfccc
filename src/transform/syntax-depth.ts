// Estimates the depth of a file's syntax tree from its tokens. The parser is native and recursive, so a file that is
// too deep would crash the process.

const MAX_DEPTH = 3000;

/** The depth that each construct adds, in proportion to the stack space that the parser uses for it. */
const COST = { bracket: 2.5, nesting: 1, operator: 0.25 };

const COMMENT = String.raw`//.*|/\*[^]*?\*/`;
const STRING = String.raw`"[^"\\\n]*(?:\\.[^"\\\n]*)*"|'[^'\\\n]*(?:\\.[^'\\\n]*)*'|\x60[^\x60\\]*(?:\\[^][^\x60\\]*)*\x60`;
const TOKEN = new RegExp(
  String.raw`(${COMMENT})|(${STRING}|[\w$]+)|[()[\]{},;]|=>|\?[?.]?|[!=]==?|&&|\|\||[-+*/%&|^<>=!~.:]`,
  'g',
);

/** The depth reached inside one pair of brackets. */
interface Level {
  readonly outerDepth: number;
  elseDepth: number;
  expressionDepth: number;
}

/** Returns the offset in `text` at which the estimated depth first exceeds the limit, or undefined. */
export function findExcessiveNesting(text: string): number | undefined {
  const outer: Level[] = [];
  let level: Level = { outerDepth: 0, elseDepth: 0, expressionDepth: 0 };
  let [previous, afterOperand] = ['', false];
  const getDepth = (): number => level.outerDepth + level.elseDepth + level.expressionDepth;
  for (const { 0: token, 1: comment, 2: word, index } of text.matchAll(TOKEN)) {
    if (comment) continue;
    const isClosing = ')]}'.includes(token);
    if (token === 'else') level.elseDepth += COST.nesting;
    else if (token === 'if' && previous !== 'else') level.elseDepth = 0;
    // Two consecutive operands belong to different expressions, as when semicolons are omitted.
    if (word ? afterOperand : ',;'.includes(token)) level.expressionDepth = 0;
    else if (isClosing) level = outer.pop() ?? level;
    else if ('([{'.includes(token)) {
      // A call or an index counts as an operator on the preceding expression.
      level.expressionDepth += COST.operator;
      outer.push(level);
      level = { outerDepth: getDepth() + COST.bracket, elseDepth: 0, expressionDepth: 0 };
    } else if (!word && token !== ':')
      level.expressionDepth += token === '?' || token === '=>' ? COST.nesting : COST.operator;
    if (getDepth() > MAX_DEPTH) return index;
    [previous, afterOperand] = [token, isClosing || word !== undefined];
  }
  return undefined;
}
