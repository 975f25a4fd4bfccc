// Reads a kernel's launch requirements from its PTX, and its parameter declarations from the C++ source that the PTX
// names.
import { readFileSync } from 'node:fs';
import type { SourcePosition } from '../../../abi/device-function.js';
import { PtxOutline, type ExternalParameter } from '../../../internal.js';
import { isFile } from '../../../transform/files.js';
import { splitList } from './lists.js';

export interface DeclaredParameter extends ExternalParameter {
  /** The C++ declaration, such as `const float *x`. */
  readonly text?: string;
  readonly name?: string;
}

const COMMENT = /\/\/.*|\/\*[^]*?\*\//g;
/** Matches a parameter's name, which follows its type and may precede an array size or a default value. */
const PARAMETER_NAME = /(?<=[\w>]\s+|[*&]\s*)([a-z_]\w*)\s*(?:\[[^=]*)?(?:=.*)?$/i;
const TYPE_WORD = /^(const|volatile|__restrict(__)?|int|long|short|char|float|double)$/;

export class KernelSource {
  readonly hasDynamicShared: boolean;
  readonly #entryName: string;
  /** The position of the kernel's name in its C++ source, if the PTX has line information. */
  readonly #position: SourcePosition | undefined;

  /** `file` names `ptx` in errors. */
  constructor(ptx: string, file: string, kernelName: string) {
    const outline = new PtxOutline(ptx, file);
    const entry = outline.getEntry(kernelName);
    this.hasDynamicShared = outline.hasDynamicShared(entry);
    this.#entryName = entry.name;
    this.#position = outline.findDeclarationPosition(entry);
  }

  /**
   * Returns `parameters` with their C++ declarations, or unchanged if the source is unavailable or declares them
   * through a macro or a parameter pack.
   */
  attachDeclarations(parameters: readonly ExternalParameter[]): readonly DeclaredParameter[] {
    const texts = this.#readDeclarations();
    if (texts?.length !== parameters.length || texts.join().includes('...')) return parameters;
    return texts.map((text, index) => {
      const name = PARAMETER_NAME.exec(text)?.[1];
      return { ...parameters[index], text, name: name && !TYPE_WORD.test(name) ? name : undefined };
    });
  }

  #readDeclarations(): string[] | undefined {
    if (!this.#position || !isFile(this.#position.file)) return undefined;
    const lines = readFileSync(this.#position.file, 'utf8').split('\n');
    const [head] = lines
      .slice(this.#position.line - 1)
      .join('\n')
      .replaceAll(COMMENT, ' ')
      .split('{', 1);
    const call = [...head.matchAll(/\b(\w+)\s*(?:<[^()]*>\s*)?\(/g)].find(
      ([, word]) => this.#entryName === word || this.#entryName.includes(`${word.length}${word}`),
    );
    return (
      call &&
      splitList(head.slice(call.index + call[0].length, head.lastIndexOf(')')).replaceAll(/\s+/g, ' '))
    );
  }
}
