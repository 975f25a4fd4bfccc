// Generates the helper functions with which a tagged file attaches its records without importing anything.
import { CLASS_KEY, type SourceModule } from '../../abi/device-function.js';
import type { Captures } from './captures.js';
import { KEY_EXPRESSION } from '../files.js';

/** Each helper takes a target and the arguments of a record, and returns the target. */
const HELPERS = {
  // A non-enumerable property hides the record from `console.log` and `Object.assign`, but takes eight times as long
  // to add, so a function that may be created repeatedly gets a plain one. The setter ignores another function's record.
  Function: (prefix: string, module: SourceModule) => `
var ${prefix}Module, ${prefix}Key;
function ${prefix}GetModule() {
  return ${prefix}Module ??= ${JSON.stringify(module)};
}
function ${prefix}Function(fn, start, isEnumerable, capture, reassigned) {
  const module = ${prefix}GetModule();
  const key = ${prefix}Key ??= ${KEY_EXPRESSION};
  const value = { module, start, capture, reassigned, owner: fn };
  if (isEnumerable) fn[key] = value;
  else globalThis.Object.defineProperty(fn, key, { get: () => value, set() {}, configurable: true });
  return fn;
}`,
  Method: (prefix: string) => `
function ${prefix}Method(holder, ...record) {
  ${prefix}Function(holder[globalThis.Reflect.ownKeys(holder)[0]], ...record);
  return holder;
}`,
  // A later member of the literal may have replaced the getter.
  Getter: (prefix: string) => `
function ${prefix}Getter(object, key, ...record) {
  const getter = globalThis.Object.getOwnPropertyDescriptor(object, key).get;
  if (getter) ${prefix}Function(getter, ...record);
  return object;
}`,
  // The probe class is compiled with the file's own settings, so it has a field only under define semantics.
  Class: (prefix: string) => `
function ${prefix}Class(hostClass, methods, readPrivateField, start, isEnumerable, capture, reassigned) {
  const { Object, Symbol } = globalThis;
  const record = { module: ${prefix}GetModule(), start, capture, reassigned, hostClass };
  const definesFields = Object.keys(new (class { field; })()).length > 0;
  Object.defineProperty(hostClass, Symbol.for(${JSON.stringify(CLASS_KEY)}), { value: { ...record, readPrivateField, definesFields } });
  for (const [isStatic, key, kind, start] of methods) {
    const homeObject = isStatic ? hostClass : hostClass.prototype;
    const owner = Object.getOwnPropertyDescriptor(homeObject, key)?.[kind];
    const value = { ...record, start, owner, homeObject };
    if (owner) Object.defineProperty(owner, ${KEY_EXPRESSION}, { get: () => value, set() {}, configurable: true });
  }
  return hostClass;
}`,
};

type Helper = keyof typeof HELPERS;

export class TagHelpers {
  /** A prefix that does not occur in the file, for the names of the helpers. */
  readonly prefix: string;
  readonly #usedHelpers = new Set<Helper>(['Function']);

  readonly #module: SourceModule;

  constructor(module: SourceModule) {
    this.#module = module;
    let prefix = '__warpstep';
    while (module.text.includes(prefix)) prefix += '_';
    this.prefix = prefix;
  }

  useHelper(helper: Helper): string {
    this.#usedHelpers.add(helper);
    return this.prefix + helper;
  }

  /**
   * Formats the arguments of the record for the function at offset `start`. Each captured name is a string in its
   * `case` and a variable in its `return`, so that a minifier's renaming keeps them paired.
   */
  formatRecordArguments(start: number, isEnumerable: boolean, { names, reassigned }: Captures): string {
    const cases = names.map((name) => `case ${JSON.stringify(name)}: return ${name};`).join(' ');
    const capture =
      names.length > 0 ? `(${this.prefix}) => { switch (${this.prefix}) { ${cases} } }` : '() => {}';
    return `${start}, ${isEnumerable}, ${capture}${reassigned.length > 0 ? `, ${JSON.stringify(reassigned)}` : ''}`;
  }

  /**
   * Formats the helpers that were used. They are hoisted, so they work at the end of the file, even in an import cycle.
   */
  formatDeclarations(): string {
    return [...this.#usedHelpers].map((helper) => HELPERS[helper](this.prefix, this.#module)).join('') + '\n';
  }
}
