// Selects the classes that a kernel could use, and formats the static block that attaches their records.
import type { Class, ClassElement, Node } from 'oxc-parser';
import { getNamePath } from '../../abi/type-syntax.js';
import { getKeyName } from '../syntax.js';
import type { Captures } from './captures.js';
import type { TagHelpers } from './tag-helpers.js';

/** A decorator can replace a class or its members, so the source of a decorated class does not describe it. */
export function canTagClass(node: Class): boolean {
  return (
    !node.declare &&
    ![node, ...node.body.body].some((each) => 'decorators' in each && each.decorators.length > 0)
  );
}

/** Whether `member` is a method or an accessor whose computed key may equal the name of an earlier one. */
function mayReplaceMethod(member: ClassElement): boolean {
  if (member.type !== 'MethodDefinition') return false;
  return getKeyName(member.key, member.computed) === undefined && getNamePath(member.key)[0] !== 'Symbol';
}

/** Returns the public methods and accessors among `members`, in the form that the `Class` helper takes. */
function listMethods(members: readonly ClassElement[]): unknown[] {
  return members.slice(members.findLastIndex(mayReplaceMethod) + 1).flatMap((member) => {
    if (member.type !== 'MethodDefinition' || member.kind === 'constructor' || !member.value.body) return [];
    const key = getKeyName(member.key, member.computed);
    if (key === undefined || member.key.type === 'PrivateIdentifier') return [];
    return [[member.static, key, member.kind === 'method' ? 'value' : member.kind, member.value.start]];
  });
}

function getPrivateFieldName(member: Node): string[] {
  const isPrivateField = member.type === 'PropertyDefinition' && member.key.type === 'PrivateIdentifier';
  return isPrivateField ? [getKeyName(member.key, false)!] : [];
}

/**
 * Formats the static block that tags the class `node`. As the first member, it runs after the methods are defined and
 * before any static initializer, and it can read the private fields.
 */
export function formatClassTag(node: Class, helpers: TagHelpers, captures: Captures): string {
  const members = node.body.body;
  const cases = members.flatMap(getPrivateFieldName).map((name) => `case "${name}": return object.${name};`);
  const readPrivateField = `(object, name) => { switch (name) { ${cases.join(' ')} } }`;
  const record = helpers.formatRecordArguments(node.start, false, captures);
  return ` static { ${helpers.useHelper('Class')}(this, ${JSON.stringify(listMethods(members))}, ${readPrivateField}, ${record}); } `;
}
