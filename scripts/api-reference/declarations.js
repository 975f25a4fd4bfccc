// Reads the built declaration files, and resolves their exported and imported names to declarations.
import { readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { parseSync } from 'oxc-parser';
import { ROOT } from '../layout.js';

const { name: packageName, exports: packageExports } = JSON.parse(
  readFileSync(join(ROOT, 'package.json'), 'utf8'),
);

/** The path of each entry point's declaration file, by the specifier that imports it. */
export const ENTRY_POINTS = new Map(
  Object.entries(packageExports)
    .filter(([, target]) => target.types)
    .map(([subpath, { types }]) => [packageName + subpath.slice(1), join(ROOT, types)]),
);

const filesByPath = new Map();

/** A parsed `.d.ts` file. A symbol is `{ name, file, declarations }`, with one declaration for each overload. */
export class DeclarationFile {
  #path;
  #comments;
  #module;
  #symbols = new Map();

  static fromPath(path) {
    return filesByPath.getOrInsertComputed(path, () => new DeclarationFile(path));
  }

  constructor(path) {
    this.#path = path;
    this.text = readFileSync(path, 'utf8');
    const { program, comments, module } = parseSync(path, this.text);
    this.#comments = comments.filter(({ type, value }) => type === 'Block' && value.startsWith('*'));
    this.#module = module;
    for (const statement of program.body) {
      const parent = statement.declaration ?? statement;
      for (const node of parent.declarations ?? [parent]) {
        if (!node.id) continue;
        const { name } = node.id;
        const symbol = this.#symbols.getOrInsert(name, { name, file: this, declarations: [] });
        symbol.declarations.push({ node, comment: this.findDocComment(statement) });
      }
    }
  }

  /** Returns the text of the doc comment directly before `node`, without its delimiters, or `''`. */
  findDocComment(node) {
    const comment = this.#comments.findLast(({ end }) => end <= node.start);
    if (!comment || this.text.slice(comment.end, node.start).trim()) return '';
    return comment.value.replaceAll(/^ *\* ?/gm, '').trim();
  }

  /** Returns the symbol that `name` refers to in this file, unless it is a global or belongs to another package. */
  findSymbol(name) {
    for (const { moduleRequest, entries } of this.#module.staticImports) {
      const entry = entries.find(({ localName }) => localName.value === name);
      if (entry) return this.#findImportedFile(moduleRequest)?.listExports().get(entry.importName.name);
    }
    return this.#symbols.get(name);
  }

  /** Returns the exported symbols by their exported names. */
  listExports() {
    const entries = this.#module.staticExports.flatMap((statement) => statement.entries);
    return new Map(
      entries.flatMap(({ moduleRequest, importName, exportName, localName }) => {
        if (!moduleRequest) return [[exportName.name ?? 'default', this.findSymbol(localName.name)]];
        const imported = this.#findImportedFile(moduleRequest).listExports();
        return exportName.name ? [[exportName.name, imported.get(importName.name)]] : [...imported];
      }),
    );
  }

  #findImportedFile({ value: specifier }) {
    const path = specifier.startsWith('.')
      ? join(dirname(this.#path), specifier.replace(/\.js$/, '.d.ts'))
      : ENTRY_POINTS.get(specifier);
    return path && DeclarationFile.fromPath(path);
  }
}
