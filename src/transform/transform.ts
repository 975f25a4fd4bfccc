// The transform of one file: tag its device functions, then strip its types.
import MagicString from 'magic-string';
import type { SourceModule } from '../abi/device-function.js';
import { findDeviceCode } from './tagging/device-functions.js';
import { isDependency, isFile, isExternalScript, mayHaveDeviceFunctions, readSource } from './files.js';
import { appendInlineMap, type Output } from './source-map.js';
import { stripTypes, type EmitOptions } from './strip-types.js';
import { parseFile } from './syntax.js';
import { tagDeviceCode } from './tagging/tag.js';
import { collectImportedTypes } from './tagging/type-imports.js';

/** `file` and `library` are as in the records that tagging attaches. */
export interface TagOptions extends Partial<Pick<SourceModule, 'file' | 'library'>> {
  /** Whether the code will run under the Node hooks, which read the types of packages on demand. */
  readonly defersPackages?: boolean;
}

/** One file being compiled to JavaScript. Edits apply to the original text, so they must be made before `emitCode`. */
export class FileTransform {
  readonly edits: MagicString;
  /** The files from which tagging has embedded type declarations. */
  typeFiles: readonly string[] = [];

  constructor(
    readonly file: string,
    readonly text: string,
  ) {
    this.edits = new MagicString(text);
  }

  /**
   * Returns undefined unless `file` is a script on disk. The text is read from disk because another loader's output has
   * no types and may have renamed variables.
   */
  static openScript(file: string): FileTransform | undefined {
    return isExternalScript(file) && isFile(file) ? new FileTransform(file, readSource(file)) : undefined;
  }

  /** Tags the file's device functions and classes, and returns whether it has any. */
  tagDeviceFunctions({
    file = this.file,
    library = isDependency(this.file),
    defersPackages = false,
  }: TagOptions = {}): boolean {
    if (!mayHaveDeviceFunctions(this.file, this.text)) return false;
    const { program } = parseFile(this.file, this.text);
    const deviceCode = findDeviceCode(program);
    const nodes = new Set([...deviceCode.functions.map(({ node }) => node), ...deviceCode.classes]);
    if (nodes.size === 0) return false;
    const { files, ...types } = collectImportedTypes(this.file, program, nodes, defersPackages);
    this.typeFiles = files;
    const module = { file, library: library || undefined, text: this.text, ...types };
    tagDeviceCode(this.edits, program, deviceCode, module);
    return true;
  }

  emitCode(options: EmitOptions): Output {
    if (!this.edits.hasChanged()) return stripTypes(this.file, this.text, this.text, options);
    const map = this.edits.generateMap({ source: 'source', hires: 'boundary' }).toString();
    return stripTypes(this.file, this.text, appendInlineMap({ code: this.edits.toString(), map }), options);
  }
}
