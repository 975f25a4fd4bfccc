// Resolves specifiers through package.json and tsconfig.json, with oxc-resolver.
import { createRequire } from 'node:module';
import { dirname } from 'node:path';
import type * as OxcResolver from 'oxc-resolver';
import { getSourceExtensions } from '../files.js';

/** The native addon is loaded on first use, since most programs never need it. */
function createResolver(options: OxcResolver.NapiResolveOptions): OxcResolver.ResolverFactory {
  const { ResolverFactory } = createRequire(import.meta.url)('oxc-resolver') as typeof OxcResolver;
  return new ResolverFactory(options);
}

/**
 * Returns a function that finds the file with the types of `specifier`, as tsc does, or undefined if there is none.
 * Each such function caches the file system, so it must not outlive the transform of one file.
 */
export function createTypeResolver(): (specifier: string, importer: string) => string | undefined {
  let resolver: OxcResolver.ResolverFactory | undefined;
  return (specifier, importer) => {
    resolver ??= createResolver({ tsconfig: 'auto', conditionNames: ['types', 'node', 'import', 'require'] });
    return resolver.resolveDtsSync(importer, specifier).path;
  };
}

const resolversByConditions = new Map<string, OxcResolver.ResolverFactory>();

/** Resolves `specifier`, which starts with `#`, to a script or to the source that it would be compiled from. */
export function resolveSubpathImport(
  specifier: string,
  importer: string,
  conditions: readonly string[],
): string | undefined {
  const resolver = resolversByConditions.getOrInsertComputed(conditions.join(), () =>
    createResolver({
      conditionNames: [...conditions],
      extensionAlias: Object.fromEntries(
        ['.js', '.mjs', '.cjs'].map((output) => [output, [output, ...getSourceExtensions(output)]]),
      ),
    }),
  );
  return resolver.sync(dirname(importer), specifier).path;
}
