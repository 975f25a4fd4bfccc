// Links the PTX of the object files of a program that was built with `-rdc` into one module.
// It relies on nvcc's layout, in which no line has parts of two module-scope statements.
import { blankCommentsAndStrings } from '../internal.js';

const ONE_LINE_DIRECTIVE = /^\s*\.(?:version|target|address_size|file)\b/;
const ROUTINE_NAME = /\.(?:entry|func)\b\s*(?:\([^()]*\)\s*)?([\w$]+)/;
const VARIABLE_NAME = /([\w$]+)\s*[[=;]/;

interface Statement {
  readonly text: string;
  /** Its first directive, such as `.extern` or `.file`. */
  readonly directive: string;
  /** The function or variable that it declares. */
  readonly name: string | undefined;
  readonly isDefinition: boolean;
}

function parseStatement(text: string, code: string): Statement {
  const [directive = ''] = /\.\w+/.exec(code) ?? [];
  if (directive === '.section' || ONE_LINE_DIRECTIVE.test(code))
    return { text, directive, name: undefined, isDefinition: false };
  const routineName = ROUTINE_NAME.exec(code)?.[1];
  const isDefinition = routineName ? code.includes('{') : directive !== '.extern';
  return { text, directive, name: routineName ?? VARIABLE_NAME.exec(code)?.[1], isDefinition };
}

function splitStatements(ptx: string): Statement[] {
  const [textLines, codeLines] = [ptx, blankCommentsAndStrings(ptx)].map((text) => text.split('\n'));
  const statements: Statement[] = [];
  let [start, depth] = [0, 0];
  for (const [index, line] of codeLines.entries()) {
    depth += line.split('{').length - line.split('}').length;
    if (depth > 0 || !(ONE_LINE_DIRECTIVE.test(line) || /[;}]\s*$/.test(line))) continue;
    const [text, code] = [textLines, codeLines].map((lines) => lines.slice(start, index + 1).join('\n'));
    statements.push(parseStatement(text, code));
    start = index + 1;
  }
  return statements;
}

/** Returns the statements of `ptx` with `fileOffset` added to its file indices, and other names for its private symbols that are in `usedNames`. */
function relocateObject(
  ptx: string,
  fileOffset: number,
  usedNames: ReadonlySet<string | undefined>,
): Statement[] {
  const isPrivate = ({ directive }: Statement): boolean =>
    !['.visible', '.weak', '.common', '.extern'].includes(directive);
  const clashes = new Set(
    splitStatements(ptx)
      .filter(isPrivate)
      .map(({ name }) => name),
  ).intersection(usedNames);
  const relocated = ptx
    .replaceAll(/(?<=(?:\.file|\.loc|inlined_at)\s+)\d+/g, (index) => String(Number(index) + fileOffset))
    .replaceAll(/".*"|[\w$%.]+/g, (word) => (clashes.has(word) ? `$object${fileOffset}$${word}` : word));
  return splitStatements(relocated);
}

/** Returns one module with the definitions of all `objects`. The first of several weak definitions is kept. */
export function linkPtx(objects: readonly string[]): string {
  if (objects.length === 1) return objects[0];
  const statements: Statement[] = [];
  for (const [index, ptx] of objects.entries()) {
    const fileOffset = index + statements.filter(({ directive }) => directive === '.file').length;
    const relocated = relocateObject(ptx, fileOffset, new Set(statements.map(({ name }) => name)));
    for (const statement of relocated)
      if (index === 0 || statement.name || statement.directive === '.file') statements.push(statement);
  }
  const statementsByName = Map.groupBy(statements, ({ name }) => name);
  const isKept = (statement: Statement): boolean => {
    const candidates = statementsByName.get(statement.name)!;
    return (
      !statement.name || statement === (candidates.find(({ isDefinition }) => isDefinition) ?? candidates[0])
    );
  };
  return statements
    .filter(isKept)
    .map(({ text }) => text)
    .join('\n');
}
