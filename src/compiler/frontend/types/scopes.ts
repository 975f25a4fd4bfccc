// Finds the declarations that a name refers to, through lexical scopes, namespaces and imports.
import { parseSync, type Node, type Program } from 'oxc-parser';
import {
  PACKAGE_NAME,
  PACKAGE_TYPE_LOADER,
  type PackageTypeLoader,
  type TypeImports,
  type TypeModule,
} from '../../../abi/device-function.js';
import {
  ALL_EXPORTS,
  getChildNodes,
  getNamePath,
  getPatternNames,
  getStatementBindings,
  type NamedBinding,
  type Reference,
} from '../../../abi/type-syntax.js';

export interface TypeScope {
  readonly node: Node;
  readonly parent: TypeScope | undefined;
  readonly module: ModuleScopes;
}

export interface Declaration {
  readonly node: Node;
  /** The scope that contains `node`. */
  readonly scope: TypeScope;
}

/** TypeScript has three separate sets of names. `typeof` refers to values. */
export type Meaning = 'type' | 'value' | 'namespace';

export type Resolution =
  /** There is more than one if interfaces or namespaces are merged. */
  | { readonly kind: 'declared'; readonly declarations: readonly Declaration[] }
  /** A global, or an export of a module whose declarations are not embedded. `path` is the whole dotted name. */
  | { readonly kind: 'global' | 'external'; readonly path: readonly string[] }
  | { readonly kind: 'missing'; readonly path: readonly string[]; readonly reason: string };

/** Bounds a cycle of aliases and re-exports. */
const MAX_ALIAS_DEPTH = 64;

/** The kinds of declaration that introduce no value, or a type as well. All others introduce only a value. */
const MEANINGS: Partial<Record<Node['type'], readonly Meaning[]>> = {
  TSTypeAliasDeclaration: ['type'],
  TSInterfaceDeclaration: ['type'],
  TSTypeParameter: ['type'],
  TSMappedType: ['type'],
  ClassDeclaration: ['type', 'value'],
  TSEnumDeclaration: ['type', 'value', 'namespace'],
  TSModuleDeclaration: ['value', 'namespace'],
};

/** Many files embed the same declarations. */
const programsByText = new Map<string, Program>();
const bindingsByNode = new WeakMap<Node, ReadonlyMap<string, readonly NamedBinding[]>>();

/** The scopes of one file. */
export class ModuleScopes {
  readonly root: TypeScope;
  readonly #imports: TypeImports;
  /** This file again, with the imports that were loaded for one export of a package. */
  readonly #packageImporters = new Map<string, ModuleScopes>();
  readonly #getTypeModule: (index: number) => ModuleScopes;

  constructor(program: Program, imports: TypeImports, getTypeModule: (index: number) => ModuleScopes) {
    this.root = { node: program, parent: undefined, module: this };
    this.#imports = imports;
    this.#getTypeModule = getTypeModule;
  }

  /**
   * Returns the module `specifier`, with at least what its export `path` depends on. Returns null for a module that
   * has no scalar types to declare, and undefined for one that was not found.
   */
  importModule(specifier: string, path: readonly string[]): ModuleScopes | null | undefined {
    if (specifier === PACKAGE_NAME) return null;
    if (!Object.hasOwn(this.#imports, specifier)) return undefined;
    const target = this.#imports[specifier];
    if (target === null) return null;
    if (typeof target === 'number') return this.#getTypeModule(target);
    return this.#packageImporters
      .getOrInsertComputed(JSON.stringify([specifier, path]), () => {
        const loadPackageTypes = Reflect.get(globalThis, PACKAGE_TYPE_LOADER) as PackageTypeLoader;
        const { imports = {}, typeModules = [] } = loadPackageTypes(target.importer, specifier, path);
        return createModuleScopes(this.root.node as Program, imports, typeModules);
      })
      .importModule(specifier, path);
  }
}

/** Returns the scopes of `program`. Each of `typeModules` is parsed when a name is first looked up in it. */
export function createModuleScopes(
  program: Program,
  imports: TypeImports,
  typeModules: readonly TypeModule[],
): ModuleScopes {
  const modules = new Map<number, ModuleScopes>();
  const getTypeModule = (index: number): ModuleScopes =>
    modules.getOrInsertComputed(index, () => {
      const { file, text, imports: ownImports } = typeModules[index];
      const parsed = programsByText.getOrInsertComputed(
        `${file}\n${text}`,
        () => parseSync(file, text).program,
      );
      return new ModuleScopes(parsed, ownImports, getTypeModule);
    });
  return new ModuleScopes(program, imports, getTypeModule);
}

function createLocalBinding(name: string, node: Node): NamedBinding {
  return { name, isLocal: true, isExported: false, binding: { kind: 'declaration', node } };
}

function findInferredParameters(node: Node): Node[] {
  return node.type === 'TSInferType'
    ? [node.typeParameter]
    : getChildNodes(node).flatMap(findInferredParameters);
}

/** Returns the names that are visible inside `node` because of it. */
function listBindings(node: Node): NamedBinding[] {
  if (node.type === 'TSMappedType') return [createLocalBinding(node.key.name, node)];
  if (node.type === 'SwitchStatement')
    return node.cases.flatMap(({ consequent }) => consequent.flatMap(getStatementBindings));
  if (node.type.startsWith('For')) return getChildNodes(node).flatMap(getStatementBindings);
  if ('body' in node && Array.isArray(node.body)) return node.body.flatMap(getStatementBindings);
  const typeParameters =
    node.type === 'TSConditionalType'
      ? findInferredParameters(node.extendsType)
      : ('typeParameters' in node && node.typeParameters?.params) || [];
  const parameters: readonly Node[] = 'params' in node ? node.params : [];
  return [
    ...typeParameters.flatMap((each) =>
      each.type === 'TSTypeParameter' ? createLocalBinding(each.name.name, each) : [],
    ),
    ...parameters.flatMap((each) => getPatternNames(each).map((name) => createLocalBinding(name, each))),
  ];
}

function getBindings({ node }: TypeScope, name: string): readonly NamedBinding[] {
  return (
    bindingsByNode
      .getOrInsertComputed(node, () => Map.groupBy(listBindings(node), (each) => each.name))
      .get(name) ?? []
  );
}

export function enterScope(parent: TypeScope, node: Node): TypeScope {
  return { node, parent, module: parent.module };
}

/** Returns the innermost scope around `target`, which is a descendant of the node of `outer`. */
export function findScope(outer: TypeScope, target: Node): TypeScope {
  for (let scope = outer; ;) {
    const child = getChildNodes(scope.node).find(
      ({ start, end }) => start <= target.start && target.end <= end,
    );
    if (!child || child === target) return scope;
    scope = enterScope(scope, child);
  }
}

/** One lookup, with the modules that it has searched, since `export *` may form a cycle. */
class NameLookup {
  readonly #visited = new Map<Node, Set<string>>();
  readonly #meaning: Meaning;
  #depth = 0;

  constructor(meaning: Meaning) {
    this.#meaning = meaning;
  }

  resolveReference(scope: TypeScope, { path, specifier }: Omit<Reference, 'node'>): Resolution | undefined {
    if (this.#depth >= MAX_ALIAS_DEPTH) return undefined;
    this.#depth++;
    const resolution =
      specifier === undefined
        ? this.#resolveLexicalName(scope, path)
        : this.#resolveImport(scope, specifier, path);
    this.#depth--;
    return resolution;
  }

  #resolveImport({ module }: TypeScope, specifier: string, path: readonly string[]): Resolution | undefined {
    const imported = module.importModule(specifier, path);
    if (imported === null) return { kind: 'external', path };
    if (imported) return this.#resolveExport(imported.root, path);
    return {
      kind: 'missing',
      path,
      reason: `the module '${specifier}' was not found, or has a syntax error`,
    };
  }

  #resolveLexicalName(start: TypeScope, path: readonly string[]): Resolution | undefined {
    for (let scope: TypeScope | undefined = start; scope; scope = scope.parent) {
      const bindings = getBindings(scope, path[0]).filter(({ isLocal }) => isLocal);
      const resolution = this.#resolveBindings(scope, bindings, path.slice(1));
      // An import hides a global even if the module lacks that export.
      if (resolution || bindings.some(({ binding }) => binding.kind === 'alias')) return resolution;
      const merged =
        scope.node.type === 'TSModuleDeclaration' && this.#resolveInEnclosingNamespace(scope, path);
      if (merged) return merged;
    }
    const { root } = start.module;
    return (
      this.#resolveBindings(root, getBindings(root, 'global').filter(isGlobalBlock), path) ?? {
        kind: 'global',
        path,
      }
    );
  }

  /** Each block of a merged namespace sees the exports of the others. */
  #resolveInEnclosingNamespace({ node, parent }: TypeScope, path: readonly string[]): Resolution | undefined {
    const outer = parent!.node.type === 'ExportNamedDeclaration' ? parent!.parent! : parent!;
    const [name, ...inner] = getNamePath((node as Node & { id: Node }).id);
    return this.#resolveBindings(outer, getBindings(outer, name), [...inner, ...path]);
  }

  #resolveExport(scope: TypeScope, path: readonly string[]): Resolution | undefined {
    const visited = this.#visited.getOrInsertComputed(scope.node, () => new Set());
    if (visited.has(path.join('.'))) return undefined;
    visited.add(path.join('.'));
    const [name, ...members] = path;
    const bindings = getBindings(scope, name);
    // Declaration files and ambient namespaces export what they declare without saying so.
    const exported = bindings.some(({ isExported }) => isExported)
      ? bindings.filter(({ isExported }) => isExported)
      : undefined;
    const own = this.#resolveBindings(
      scope,
      exported ?? bindings.filter(({ binding }) => binding.kind === 'declaration'),
      members,
    );
    if (exported && own) return own;
    const inherited = getBindings(scope, ALL_EXPORTS).map((star) =>
      this.#resolveBindings(scope, [star], name === 'default' ? members : path),
    );
    return (
      inherited.find((each) => each?.kind === 'declared') ??
      own ??
      inherited.find((each) => each?.kind === 'missing') ??
      inherited.find(Boolean)
    );
  }

  /** Resolves `members` inside what `bindings` name, or returns those declarations if `members` is empty. */
  #resolveBindings(
    scope: TypeScope,
    bindings: readonly NamedBinding[],
    members: readonly string[],
  ): Resolution | undefined {
    const resolutions = bindings.map(({ binding }): Resolution | undefined => {
      if (binding.kind === 'alias')
        return this.resolveReference(scope, { ...binding, path: [...binding.path, ...members] });
      const { node } = binding;
      if (node.type === 'TSModuleDeclaration' && members.length > 0) {
        const inner = getNamePath(node.id).slice(1);
        if (!node.body || inner.some((name, index) => members[index] !== name)) return undefined;
        return this.#resolveExport(
          enterScope(enterScope(scope, node), node.body),
          members.slice(inner.length),
        );
      }
      const meaning = members.length > 0 && this.#meaning === 'type' ? 'namespace' : this.#meaning;
      return (MEANINGS[node.type] ?? ['value']).includes(meaning)
        ? { kind: 'declared', declarations: [{ node, scope }] }
        : undefined;
    });
    const declarations = resolutions.flatMap((each) => (each?.kind === 'declared' ? each.declarations : []));
    return declarations.length > 0 ? { kind: 'declared', declarations } : resolutions.find(Boolean);
  }
}

function isGlobalBlock({ binding }: NamedBinding): boolean {
  return (
    binding.kind === 'declaration' &&
    binding.node.type === 'TSModuleDeclaration' &&
    binding.node.kind === 'global'
  );
}

/** Resolves `reference`, which is written in `scope`. The path of a value ends at its variable. */
export function resolveName(
  scope: TypeScope,
  reference: Omit<Reference, 'node'>,
  meaning: Meaning,
): Resolution {
  const { path } = reference;
  return (
    new NameLookup(meaning).resolveReference(scope, reference) ?? {
      kind: 'missing',
      path,
      reason: `no declaration of ${path.join('.')} was found in the module that it is imported from`,
    }
  );
}
