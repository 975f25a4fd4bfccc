// Transforms a directory ahead of time, so that Node runs the result without hooks.
import { existsSync, statSync } from 'node:fs';
import { dirname, join, relative, sep } from 'node:path';
import { planBuild, type BuildPlan } from './plan.js';
import { BuildRecord, getSourceMapComment, isGeneratedMap } from './record.js';
import { TransformError } from '../errors.js';
import { DECLARATION_FILE, readSource, SCRIPT_FILE } from '../files.js';
import { getExtensionFormat, needsEsm, type ModuleFormat } from '../modules/module-format.js';
import { reportFileErrors, writeOutputFiles, type OutputFile } from '../output-files.js';
import { findPackageScope } from '../modules/package-scope.js';
import { rewriteImports } from './rewrite-imports.js';
import { setMapSource } from '../source-map.js';
import { parseFile } from '../syntax.js';
import { FileTransform } from '../transform.js';

export interface BuildOptions {
  readonly outDir: string;
  /** If true, errors in the built functions are reported at the user's call into them. */
  readonly library?: boolean;
}

const MIN_NODE_TARGET = 'node26';

/** Builds the directory `source`. Nothing is written unless every file can be. */
export function buildDirectory(source: string, options: BuildOptions): void {
  writeOutputFiles(reportFileErrors(`Cannot build ${source}`, () => createOutputFiles(source, options)));
}

function createOutputFiles(source: string, { outDir, library = false }: BuildOptions): OutputFile[] {
  const plan = planBuild(source, outDir);
  const packageName = library ? getLibraryName(plan.sourceDirectory) : '';
  const root = findPackageScope(plan.sourceDirectory).directory ?? plan.sourceDirectory;
  const format = chooseOutputFormat(plan);
  const record = new BuildRecord(plan.sourceDirectory, plan.outputDirectory);

  const files = [...plan.files].flatMap(([outputName, inputName]) => {
    const input = join(plan.sourceDirectory, inputName);
    const output = join(plan.outputDirectory, outputName);
    if (!isScript(input)) {
      // A script gets a source map of its own.
      const isReplacedMap =
        outputName.endsWith('.map') && isScript(plan.files.get(outputName.slice(0, -'.map'.length)) ?? '');
      return isReplacedMap ? [] : record.addCopy(input, output);
    }
    const transform = new FileTransform(input, readSource(input));
    transform.tagDeviceFunctions({
      file: join(packageName, relative(root, input)).replaceAll(sep, '/'),
      library,
    });
    const scriptFormat = getExtensionFormat(input) ?? format;
    rewriteImports(transform, plan.sourceDirectory, scriptFormat);
    return emitScript(transform, output, scriptFormat, record);
  });
  return [...createFormatDeclaration(plan.outputDirectory, format), ...files, record.toOutputFile()];
}

function isScript(file: string): boolean {
  return SCRIPT_FILE.test(file) && !DECLARATION_FILE.test(file);
}

function getLibraryName(sourceDir: string): string {
  const { name } = findPackageScope(sourceDir);
  if (!name)
    throw new TransformError(`--library needs a package.json with a "name" in or above ${sourceDir}.`);
  return name;
}

/** Chooses one format for all files, because default exports differ between CommonJS and ES modules. */
function chooseOutputFormat({ sourceDirectory: sourceDir, files }: BuildPlan): ModuleFormat {
  if (findPackageScope(sourceDir).type === 'module') return 'module';
  const undeclared = [...files.values()].filter((name) => isScript(name) && !getExtensionFormat(name));
  const inputs = undeclared.map((name) => join(sourceDir, name));
  return inputs.some((input) => needsEsm(parseFile(input, readSource(input)))) ? 'module' : 'commonjs';
}

/** Returns a package.json for `outDir` if Node would otherwise load it in a format other than `type`. */
function createFormatDeclaration(outDir: string, type: ModuleFormat): OutputFile[] {
  if ((findPackageScope(outDir).type ?? 'commonjs') === type) return [];
  const path = join(outDir, 'package.json');
  if (existsSync(path)) throw new TransformError(`Set "type": "${type}" in ${path}, or delete it.`);
  return [{ path, content: `${JSON.stringify({ type })}\n`, isGenerated: () => false }];
}

/** Returns the script `path` and its source map. */
function emitScript(
  transform: FileTransform,
  path: string,
  format: ModuleFormat,
  record: BuildRecord,
): OutputFile[] {
  const emitted = transform.emitCode({
    target: MIN_NODE_TARGET,
    format: format === 'commonjs' ? 'cjs' : undefined,
  });
  const sourceUrl = relative(dirname(path), transform.file).split(sep).map(encodeURIComponent).join('/');
  const { code, map } = setMapSource(emitted, sourceUrl, transform.text);
  // A script with a shebang stays executable.
  const addedMode = statSync(transform.file).mode & 0o111;
  return [
    { path: `${path}.map`, content: map, isGenerated: isGeneratedMap },
    { ...record.addScript(code + getSourceMapComment(path), path), addedMode },
  ];
}
