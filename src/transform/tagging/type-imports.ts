// Collects the imported type declarations that a file's annotations depend on, so that its records are self-contained.
import { isBuiltin } from 'node:module';
import { basename } from 'node:path';
import { parseSync, type Comment, type Node, type Program } from 'oxc-parser';
import {
  PACKAGE_NAME,
  type PackageTypeLoader,
  type SourceModule,
  type TypeImports,
} from '../../abi/device-function.js';
import {
  ALL_EXPORTS,
  findTypeReferences,
  getAnnotationNode,
  getStatementBindings,
  type Binding,
  type NamedBinding,
  type Reference,
} from '../../abi/type-syntax.js';
import { readSource, SCRIPT_FILE } from '../files.js';
import { findExcessiveNesting } from '../syntax-depth.js';
import { matchPaths } from '../modules/tsconfig.js';
import { findRelativeSource } from '../modules/resolve.js';
import { createTypeResolver } from '../modules/package-resolver.js';
import { isFunction, walkProgram } from '../syntax.js';

export interface ImportedTypes extends Pick<SourceModule, 'imports' | 'typeModules'> {
  /** The paths of the files that were read, for a bundler to watch. */
  readonly files: readonly string[];
}

interface StatementBinding extends NamedBinding {
  readonly statement: Node;
}

/** Null is a module that has no scalar types to declare. */
type ImportTarget = ModuleState | null | 'deferred';

/** A file whose statements are being selected. */
interface ModuleState {
  readonly file: string;
  readonly text: string;
  readonly bindings: ReadonlyMap<string, readonly StatementBinding[]>;
  readonly selectedStatements: Set<Node>;
  readonly imports: Map<string, ImportTarget>;
}

/** Bounds the names that a cycle such as `import A = A.B` would extend forever. */
const MAX_PATH_LENGTH = 16;

/** Comments are most of a declaration file. They are overwritten with this, which keeps the offsets, and then removed. */
const BLANK = '\0';
const BLANKED_COMMENT = new RegExp(`${BLANK}+`, 'g');

function blankComments(text: string, comments: readonly Comment[]): string {
  const parts = comments.map(({ start, end }, index) => {
    // A comment with a line break ends a statement that has no semicolon.
    const last = text.slice(start, end).includes('\n') ? '\n' : BLANK;
    return text.slice(comments[index - 1]?.end ?? 0, start) + last.padStart(end - start, BLANK);
  });
  return parts.join('') + text.slice(comments.at(-1)?.end ?? 0);
}

function createModuleState(file: string, text: string, statements: readonly Node[]): ModuleState {
  const bindings = statements.flatMap((statement) =>
    getStatementBindings(statement).map((binding) => ({ ...binding, statement })),
  );
  return {
    file,
    text,
    bindings: Map.groupBy(bindings, ({ name }) => name),
    selectedStatements: new Set(),
    imports: new Map(),
  };
}

/** Follows references by name, ignoring nested scopes. That may select more than is needed, but never less. */
class TypeCollector {
  readonly #modules = new Map<string, ModuleState>();
  readonly #defersPackages: boolean;
  readonly #resolveTypes = createTypeResolver();
  readonly #visited = new Set<string>();
  readonly #scannedNodes = new Set<Node>();
  /** A worklist, since a chain of declarations can be longer than the stack is deep. */
  readonly #pending: [ModuleState, Omit<Reference, 'node'>][] = [];

  constructor(defersPackages: boolean) {
    this.#defersPackages = defersPackages;
  }

  /** Returns all the imported declarations that `references` in the module `entry` depend on. */
  collectTypes(entry: ModuleState, references: readonly Omit<Reference, 'node'>[]): ImportedTypes {
    for (const reference of references) this.#pending.push([entry, reference]);
    for (const [module, { path, specifier }] of this.#pending) {
      const target = specifier === undefined ? module : this.#importModule(module, specifier);
      if (!target || target === 'deferred' || path.length > MAX_PATH_LENGTH) continue;
      const key = JSON.stringify([target === entry || target.file, path, specifier === undefined]);
      if (this.#visited.has(key)) continue;
      this.#visited.add(key);
      this.#selectName(target, path, specifier !== undefined);
    }
    return serializeModules(entry, [...this.#modules.values()]);
  }

  #addReferences(module: ModuleState, node: Node): void {
    for (const reference of findTypeReferences(node)) this.#pending.push([module, reference]);
  }

  #selectName(module: ModuleState, path: readonly string[], isImport: boolean): void {
    const [name, ...members] = path;
    const bindings = module.bindings.get(name) ?? [];
    for (const { binding, statement, isLocal } of bindings) {
      if (isImport || isLocal) this.#selectBinding(module, binding, statement, members);
    }
    if (bindings.some(({ isLocal, isExported }) => (isImport ? isExported : isLocal))) return;
    // `declare global` is bound as `global`.
    for (const { binding, statement } of module.bindings.get(isImport ? ALL_EXPORTS : 'global') ?? []) {
      this.#selectBinding(module, binding, statement, name === 'default' ? members : path);
    }
  }

  #selectBinding(module: ModuleState, binding: Binding, statement: Node, members: readonly string[]): void {
    if (binding.kind === 'alias') {
      this.#pending.push([module, { ...binding, path: [...binding.path, ...members] }]);
    } else if (!this.#scannedNodes.has(binding.node)) {
      this.#scannedNodes.add(binding.node);
      this.#addReferences(module, binding.node);
    }
    module.selectedStatements.add(statement);
  }

  #importModule(importer: ModuleState, specifier: string): ImportTarget | undefined {
    if (specifier === PACKAGE_NAME || importer.imports.has(specifier)) return importer.imports.get(specifier);
    const target = this.#resolveImport(importer.file, specifier);
    if (target !== undefined) importer.imports.set(specifier, target);
    return target;
  }

  #resolveImport(importer: string, specifier: string): ImportTarget | undefined {
    if (isBuiltin(specifier) || specifier.endsWith('.json')) return null;
    const isPackage = /^[^./#]/.test(specifier) && matchPaths(specifier, importer).length === 0;
    if (isPackage && this.#defersPackages) return 'deferred';
    const file = findRelativeSource(specifier, importer) ?? this.#resolveTypes(specifier, importer);
    if (file === undefined) return undefined;
    return SCRIPT_FILE.test(file) ? this.#loadModule(file) : null;
  }

  /** Returns undefined for a file that cannot be parsed. That is an error only if a kernel needs its types. */
  #loadModule(file: string): ModuleState | undefined {
    if (this.#modules.has(file)) return this.#modules.get(file);
    const text = readSource(file);
    if (findExcessiveNesting(text) !== undefined) return undefined;
    const { program, errors, comments } = parseSync(file, text);
    if (errors.length > 0) return undefined;
    return this.#modules.getOrInsert(
      file,
      createModuleState(file, blankComments(text, comments), program.body),
    );
  }
}

/**
 * Returns the imported declarations that the annotations inside `functions`, which include classes, depend on.
 * `program` is the syntax tree
 * of `file`. No other file is read unless one of those annotations names a type that does not come from Warpstep.
 * With `defersPackages`, packages are left to `loadPackageTypes`.
 */
export function collectImportedTypes(
  file: string,
  program: Program,
  functions: ReadonlySet<Node>,
  defersPackages: boolean,
): ImportedTypes {
  const declarations: Node[] = [];
  const roots: Node[] = [];
  let functionDepth = 0;
  walkProgram(program, {
    enter(node) {
      if (functions.has(node)) functionDepth++;
      // An export's declaration is visited in its own right.
      if (!node.type.startsWith('Export')) declarations.push(node);
      if (functionDepth === 0) return;
      const patterns = isFunction(node) ? node.params : node.type === 'VariableDeclarator' ? [node.id] : [];
      roots.push(...patterns.flatMap((pattern) => getAnnotationNode(pattern) ?? []));
      if (node.type.endsWith('PropertyDefinition'))
        roots.push(...[node].flatMap((field) => getAnnotationNode(field) ?? []));
      if (isFunction(node) && node.returnType) roots.push(node.returnType);
      // A library function such as `processWorklist` reads its type argument as an annotation.
      if (node.type === 'CallExpression' && node.typeArguments) roots.push(...node.typeArguments.params);
    },
    leave(node) {
      if (functions.has(node)) functionDepth--;
    },
  });
  const references = roots.flatMap((root) => findTypeReferences(root));
  return new TypeCollector(defersPackages).collectTypes(
    createModuleState(file, '', declarations),
    references,
  );
}

/**
 * Reads a package's declarations when a kernel first needs them. Host functions often name types of large packages,
 * and reading those for every tagged file would delay start-up by hundreds of milliseconds.
 */
export const loadPackageTypes: PackageTypeLoader = (importer, specifier, path) =>
  new TypeCollector(false).collectTypes(createModuleState(importer, '', []), [{ specifier, path }]);

function serializeModules(entry: ModuleState, modules: readonly ModuleState[]): ImportedTypes {
  const serializeImports = ({ file, imports }: ModuleState): TypeImports =>
    Object.fromEntries(
      [...imports].map(([specifier, target]) => [
        specifier,
        target === 'deferred' ? { importer: file } : target && modules.indexOf(target),
      ]),
    );
  const typeModules = modules.map((module) => ({
    file: basename(module.file),
    text: [...module.selectedStatements]
      .toSorted((a, b) => a.start - b.start)
      .map(({ start, end }) => module.text.slice(start, end).replaceAll(BLANKED_COMMENT, ' '))
      .join('\n'),
    imports: serializeImports(module),
  }));
  return {
    imports: serializeImports(entry),
    ...(modules.length > 0 && { typeModules }),
    files: modules.map(({ file }) => file),
  };
}
