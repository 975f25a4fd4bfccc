// Edits a file so that each device function and class gets its record. No edit adds or removes a line.
import type MagicString from 'magic-string';
import type { Node, Program } from 'oxc-parser';
import type { SourceModule } from '../../abi/device-function.js';
import { analyzeCaptures } from './captures.js';
import { formatClassTag } from './classes.js';
import type { DeviceCode, DeviceFunction } from './device-functions.js';
import { isFunction, isLoop, getKeyName, unwrapTypeSyntax } from '../syntax.js';
import { TagHelpers } from './tag-helpers.js';

const ENDS_WITH_SEMICOLON = new Set([
  'ExpressionStatement',
  'VariableDeclaration',
  'ReturnStatement',
  'ThrowStatement',
  'ExportDefaultDeclaration',
  'PropertyDefinition',
]);

export function tagDeviceCode(
  code: MagicString,
  program: Program,
  { functions, classes }: DeviceCode,
  module: SourceModule,
): void {
  const helpers = new TagHelpers(module);
  const getCaptures = analyzeCaptures(program);
  // `Object.assign` would copy an enumerable record from one function over that of another.
  const mayCopyProperties = /\bObject\s*\.\s*assign\b/.test(module.text);
  const missingSemicolons = new Set<number>();
  const hoistedTags = new Map<number, string>();

  /**
   * Puts `before` and `after` around `node`. Outer nodes are wrapped first, so a later wrapper at the same offset is
   * nested inside.
   */
  function wrapNode(node: Node, before: string, after: string): void {
    code.appendRight(node.start, before).prependLeft(node.end, after);
  }

  function tagDeclaration({ node, ancestors }: DeviceFunction, record: string): void {
    const name = node.id?.name ?? `${helpers.prefix}Default`;
    let target = name;
    if (!node.id) {
      const keyword = /(?:async\s+)?function(?:\s*\*)?/y;
      keyword.lastIndex = node.start;
      keyword.test(module.text);
      code.appendLeft(keyword.lastIndex, ` ${name}`);
      target = `globalThis.Object.defineProperty(${name}, "name", { value: "default" })`;
    }
    // The tag goes at the start of the block, since a hoisted function can be used before its declaration.
    const start = findHoistingOffset(ancestors);
    if (start === undefined) return;
    hoistedTags.set(
      start,
      `${hoistedTags.get(start) ?? ''}${helpers.useHelper('Function')}(${target}, ${record}); `,
    );
  }

  function tagExpression({ node, ancestors }: DeviceFunction, owner: Node, record: string): void {
    if (isStatementEnd(node, ancestors)) missingSemicolons.add(node.end);
    const tag = helpers.useHelper('Function');
    if (node.id) {
      // The parameter lets the record capture the function's own name.
      wrapNode(node, `(((${node.id.name}) => ${tag}(${node.id.name}, ${record}))(`, '))');
      return;
    }
    // A function that is passed as an argument is anonymous, but one in a property takes the property's name.
    const name = JSON.stringify(inferFunctionName(node, owner));
    if (name && name !== '"__proto__"') wrapNode(node, `(${tag}({ ${name}: `, ` }[${name}], ${record}))`);
    else wrapNode(node, `(${tag}(`, `, ${record}))`);
  }

  for (const fn of functions) {
    const { node, ancestors } = fn;
    const isRepeated = ancestors.some((ancestor) => isFunction(ancestor) || isLoop(ancestor));
    const record = helpers.formatRecordArguments(
      node.start,
      isRepeated && !mayCopyProperties,
      getCaptures(node),
    );
    const owner = ancestors.find((ancestor) => unwrapTypeSyntax(ancestor) !== node)!;
    const member = owner.type === 'Property' && unwrapTypeSyntax(owner.value) === node ? owner : undefined;
    if (node.type === 'FunctionDeclaration') {
      tagDeclaration(fn, record);
    } else if (member && member.kind !== 'init') {
      const key = getKeyName(member.key, member.computed);
      if (member.kind === 'set' || key === undefined) continue;
      wrapNode(ancestors[1], `(${helpers.useHelper('Getter')}(`, `, ${JSON.stringify(key)}, ${record}))`);
    } else if (member && (member.method || (member.computed && !node.id))) {
      // The member is spread in place, so that a computed key is evaluated once and later members still override it.
      const spread = wouldReorderAccessors(member, ancestors) ? '...null, ...' : '...';
      wrapNode(member, `${spread}${helpers.useHelper('Method')}({ `, ` }, ${record})`);
    } else {
      tagExpression(fn, owner, record);
    }
  }
  for (const node of classes)
    code.appendLeft(node.body.start + 1, formatClassTag(node, helpers, getCaptures(node)));
  // A line that starts with a bracket cannot continue an arrow's block body, but it would continue the inserted call.
  for (const end of missingSemicolons) code.appendLeft(end, ';');
  for (const [start, tags] of hoistedTags) code.prependRight(start, tags);
  code.append(helpers.formatDeclarations());
}

/** V8 lists a literal's accessors last if its first member is its only spread. */
function wouldReorderAccessors(member: Node, ancestors: readonly Node[]): boolean {
  const members = ancestors.find((ancestor) => ancestor.type === 'ObjectExpression')!.properties;
  return members[0] === member && members.some((other) => other.type === 'Property' && other.kind !== 'init');
}

/**
 * Returns the offset of the first statement, after any directives, in the declaration's block. Returns undefined for
 * `if (x) function f() {}`.
 */
function findHoistingOffset(ancestors: readonly Node[]): number | undefined {
  const scope = ancestors.find((ancestor) => !ancestor.type.startsWith('Export'))!;
  const body = scope.type === 'SwitchCase' ? scope.consequent : 'body' in scope && scope.body;
  if (!Array.isArray(body)) return undefined;
  return getStatementStart(body.find((statement) => !('directive' in statement && statement.directive))!);
}

/** The decorators of an exported class may come before the `export`. */
function getStatementStart(statement: Node): number {
  const declaration = 'declaration' in statement ? statement.declaration : null;
  const decorator = declaration?.type === 'ClassDeclaration' ? declaration.decorators[0] : undefined;
  return Math.min(statement.start, decorator?.start ?? Infinity);
}

/** Whether `node` is the end of a statement that omits its semicolon. */
function isStatementEnd(node: Node, ancestors: readonly Node[]): boolean {
  const index = ancestors.findIndex((ancestor) => ENDS_WITH_SEMICOLON.has(ancestor.type));
  if (index < 0 || ancestors[index].end !== node.end) return false;
  const parent = ancestors[index + 1];
  return parent.type !== 'ForStatement' || parent.init !== ancestors[index];
}

/** Returns the `name` that JavaScript infers for the anonymous function `node` from its parent `owner`. */
function inferFunctionName(node: Node, owner: Node): string | undefined {
  switch (owner.type) {
    case 'VariableDeclarator':
      return owner.id.type === 'Identifier' ? owner.id.name : undefined;
    case 'AssignmentExpression':
    case 'AssignmentPattern':
      return owner.left.type === 'Identifier' ? owner.left.name : undefined;
    case 'Property':
    case 'PropertyDefinition':
      return owner.key === node ? undefined : getKeyName(owner.key, owner.computed);
    case 'ExportDefaultDeclaration':
      return 'default';
    default:
      return undefined;
  }
}
