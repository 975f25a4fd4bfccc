// The record that the transform attaches to a function, from which the compiler reads its source.

/** The key of the record on a transformed function. It is a registered symbol, so transformed code imports nothing. */
export const SOURCE_KEY = 'warpstep.source';

/** The key of the record on a transformed class. It differs from `SOURCE_KEY`, because a class cannot be called. */
export const CLASS_KEY = 'warpstep.class';

/** The compiler knows the types of this module, so the transform does not embed them. */
export const PACKAGE_NAME = 'warpstep';

/**
 * Maps an import specifier to where its types are. A specifier that could not be resolved has no entry.
 * - A number is an index in `SourceModule.typeModules`.
 * - `null` is a module that cannot declare Warpstep's scalar types, such as `node:fs` or JSON.
 * - `{ importer }` is a package that the `PackageTypeLoader` reads on demand, for the file with that absolute path.
 */
export type TypeImports = Readonly<Record<string, number | null | { readonly importer: string }>>;

/** Returns the declarations that the export `path` of the package `specifier` depends on. */
export type PackageTypeLoader = (
  importer: string,
  specifier: string,
  path: readonly string[],
) => Pick<SourceModule, 'imports' | 'typeModules'>;

/** The global under which the Node hooks provide the `PackageTypeLoader`, in each thread that has them. */
export const PACKAGE_TYPE_LOADER = Symbol.for('warpstep.packageTypeLoader');

/** The statements of an imported file on which the annotations of a transformed file depend. */
export interface TypeModule {
  /** The file's base name. Its extension tells the compiler how to parse `text`. */
  readonly file: string;
  readonly text: string;
  readonly imports: TypeImports;
}

/** One transformed file. All of its functions share this object. */
export interface SourceModule {
  /** The path shown in errors. Its extension tells the compiler how to parse `text`. */
  readonly file: string;
  /** The original text, types included, without a byte order mark. */
  readonly text: string;
  /** If true, errors inside this file are reported at the user's call into it. */
  readonly library?: boolean;
  /** Absent from version 1 records, whose imported types are not available. */
  readonly imports?: TypeImports;
  readonly typeModules?: readonly TypeModule[];
}

export interface FunctionSource {
  readonly module: SourceModule;
  /** The `start` of the function's node when oxc-parser reads `module.text`. For a method, that of its value. */
  readonly start: number;
  /** Reads the variable `name`, which the function uses but does not declare. Globals are included. */
  readonly capture: (name: string) => unknown;
  /** The captured variables that the file assigns to after their declaration. */
  readonly reassigned?: readonly string[];
  /** The function that the record was attached to. Absent from version 1 records. */
  readonly owner?: object;
  /** For a class member, its class. */
  readonly hostClass?: HostClass;
  /** For a class member, the object whose prototype `super` refers to: the class or its `prototype`. */
  readonly homeObject?: object;
}

interface HostClass {
  readonly name: unknown;
  readonly prototype: object;
}

/** The record of a class. `start` is that of the class's node, and `capture` serves all its members. */
export interface ClassSource extends FunctionSource {
  readonly hostClass: HostClass;
  /** Returns the private field `name`, such as `#x`, of `object`. Throws a TypeError if `object` does not have it. */
  readonly readPrivateField: (object: object, name: string) => unknown;
  /** False if the file was compiled without `useDefineForClassFields`, so that field initializers are assignments. */
  readonly definesFields: boolean;
}

/** Returns the record of `value`, or undefined unless it is a transformed class. A subclass inherits no record. */
export function getClassSource(value: unknown): ClassSource | undefined {
  if (typeof value !== 'function') return undefined;
  return Object.getOwnPropertyDescriptor(value, Symbol.for(CLASS_KEY))?.value as ClassSource | undefined;
}

const SOURCE_SYMBOL = Symbol.for(SOURCE_KEY);

/** Returns the record of `fn`, or undefined if it was not transformed. Throws if the record is another function's. */
export function getFunctionSource(fn: object): FunctionSource | undefined {
  const source = (fn as { [SOURCE_SYMBOL]?: FunctionSource })[SOURCE_SYMBOL];
  if (!source?.owner || source.owner === fn) return source;
  const [name, ownerName] = [fn, source.owner].map((each) => (each as { name: string }).name || 'anonymous');
  throw new TypeError(
    `The function ${name} cannot be compiled, because it has the source record of the function ${ownerName}. ` +
      `Object.assign or a Proxy passed the record on. Copy the properties of ${ownerName} by name instead.`,
  );
}

/** Lines and columns count from 1. */
export interface SourcePosition {
  readonly file: string;
  readonly line: number;
  readonly column: number;
}
