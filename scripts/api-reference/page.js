// Renders docs/api.md from the declarations and doc comments of every entry point.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { walk } from 'oxc-walker';
import { format } from 'oxfmt';
import { ROOT } from '../layout.js';
import { DeclarationFile, ENTRY_POINTS } from './declarations.js';

export const PAGE_PATH = join(ROOT, 'docs/api.md');

const INTRODUCTION = `<!-- Generated from the doc comments by \`npm run docs\`. Edit those instead. -->

# API reference

This page lists what each entry point exports, and then the types that those declarations refer to. To learn how the parts
fit together, start with [the tutorial](tutorial.md).`;

const KEYWORDS = {
  TSDeclareFunction: 'function',
  VariableDeclarator: 'const',
  ClassDeclaration: 'class',
  TSInterfaceDeclaration: 'interface',
  TSTypeAliasDeclaration: 'type',
};

const symbolsByTitle = new Map();

/** Returns the heading of `symbol`, with a number if a symbol of another file already has its name. */
function getTitle(symbol) {
  // Of a symbol that is both a type and a value, such as `f32`, the value is declared last.
  const title = `${KEYWORDS[symbol.declarations.at(-1).node.type]} ${symbol.name}`;
  const index = [...symbolsByTitle.getOrInsert(title, new Set()).add(symbol)].indexOf(symbol);
  return index === 0 ? title : `${title} ${index + 1}`;
}

function renderLink(symbol) {
  return `[${symbol.name}](#${getTitle(symbol).toLowerCase().replaceAll(' ', '-')})`;
}

/** Returns the object type or class body that lists the members of the declaration `node`, if it has one. */
function findMemberList(node) {
  const type = node.body ?? node.typeAnnotation ?? node.id.typeAnnotation?.typeAnnotation;
  const list = type?.typeName?.name === 'Readonly' ? type.typeArguments.params[0] : type;
  return /^(ClassBody|TSInterfaceBody|TSTypeLiteral)$/.test(list?.type) ? list : undefined;
}

/** Whether `node` declares a type that is computed from others, whose definition would not help a reader. */
function isComputedType({ type, typeAnnotation }) {
  return type === 'TSTypeAliasDeclaration' && /^TS(Conditional|Mapped)Type$/.test(typeAnnotation.type);
}

/** Returns the text of `file` from `start` to `end` on one line, without comments. */
function getCode(file, start, end) {
  return file.text
    .slice(start, end)
    .replaceAll(/\/\*\*[^]*?\*\//g, '')
    .replaceAll(/import\("[^"]*"\)\./g, '')
    .replaceAll(/\s+/g, ' ')
    .replace(/^declare /, '')
    .replace(/[ ;]*$/, '');
}

function renderSignature(file, node) {
  const prefix = node.type === 'VariableDeclarator' ? 'const ' : '';
  if (isComputedType(node)) return `${getCode(file, node.start, node.typeAnnotation.start)} …`;
  const members = findMemberList(node);
  if (!members) return prefix + getCode(file, node.start, node.end);
  const head = getCode(file, node.start, members.start).replace(/[^<]$/, '$& ');
  return `${prefix}${head}{ … }${getCode(file, members.end, node.end)}`;
}

/** The language is not `ts`, since `test/docs` would then type-check these fragments. */
function renderCodeBlock(code) {
  return `\`\`\`typescript\n${code}\n\`\`\``;
}

function renderInlineCode(code) {
  return code.includes('`') ? `\`\` ${code} \`\`` : `\`${code}\``;
}

/** Returns the Markdown paragraphs of the doc comment `comment`. */
function renderComment(comment) {
  return comment.split(/^(?=@)/m).map((section) => {
    const [, tag, text] = /^(?:@(\w+)\s)?([^]*)$/.exec(section.trim());
    if (!tag) return text;
    if (tag === 'param') return text.replace(/^\S+/, '`$&`:');
    if (tag !== 'example') return `${tag[0].toUpperCase()}${tag.slice(1)} ${text}`;
    return text.includes('\n')
      ? `Example:\n\n${renderCodeBlock(text)}`
      : `Example: ${renderInlineCode(text)}`;
  });
}

function renderMember(file, member) {
  const signature = renderInlineCode(getCode(file, member.start, member.end));
  const description = renderComment(file.findDocComment(member)).filter(Boolean).join('\n');
  return `- ${signature}${description && `\\\n${description}`}`.replaceAll(/\n(?=.)/g, '\n  ');
}

/** Returns the other symbols of the package that the declarations of `symbol` name. */
function listReferences(symbol) {
  const references = new Set();
  for (const { node } of symbol.declarations.filter((each) => !isComputedType(each.node))) {
    walk(node, {
      enter({ typeName, exprName, superClass, expression }) {
        const name = (typeName ?? exprName ?? superClass ?? expression)?.name;
        references.add(name && symbol.file.findSymbol(name));
      },
    });
  }
  return [...references].filter((each) => each && each !== symbol && hasContent(each));
}

function hasContent({ declarations }) {
  return declarations.some(({ node, comment }) => comment || !isComputedType(node));
}

function renderSymbol(symbol, isDefaultExport) {
  const { file, declarations } = symbol;
  const members = declarations
    .map(({ node }) => findMemberList(node))
    .flatMap((list) => list?.body ?? list?.members ?? [])
    .filter(({ key, accessibility }) => key?.type !== 'PrivateIdentifier' && accessibility !== 'private');
  // The scalar types occur in almost every signature.
  const references = listReferences(symbol).filter(({ name }) => !/^[fiu]\d\d$/.test(name));
  const title = getTitle(symbol);
  const signatures = declarations.map(({ node }) => renderSignature(file, node)).join('\n');
  return [
    `### ${title}`,
    signatures !== `${title} { … }` && renderCodeBlock(signatures),
    isDefaultExport && 'This is the default export.',
    ...declarations.flatMap(({ comment }) => renderComment(comment)),
    members.map((member) => renderMember(file, member)).join('\n'),
    references.length > 0 && `See ${references.map(renderLink).join(', ')}.`,
  ];
}

function sortSymbols(symbols) {
  return [...symbols].sort((a, b) => a.name.localeCompare(b.name, 'en'));
}

/** Returns the formatted text of the page for the current `dist/`. */
export async function renderPage() {
  const exported = new Set();
  const sections = [...ENTRY_POINTS].flatMap(([specifier, path]) => {
    const exports = DeclarationFile.fromPath(path).listExports();
    const symbols = sortSymbols(exports.values());
    const unlisted = symbols.filter((symbol) => !exported.has(symbol));
    for (const symbol of symbols) exported.add(symbol);
    return [
      `## ${specifier}`,
      symbols.map(renderLink).join(', ') || 'It has no exports, and is imported for [its effect](setup.md).',
      ...unlisted.flatMap((symbol) => renderSymbol(symbol, symbol === exports.get('default'))),
    ];
  });
  // The loop also visits the symbols that it adds.
  const reachable = new Set(exported);
  for (const symbol of reachable) for (const reference of listReferences(symbol)) reachable.add(reference);
  const paragraphs = [
    INTRODUCTION,
    ...sections,
    '## Supporting types',
    'These appear in the declarations above, and cannot be imported.',
    ...sortSymbols(reachable.difference(exported)).flatMap((symbol) => renderSymbol(symbol, false)),
  ];
  const options = JSON.parse(readFileSync(join(ROOT, '.oxfmtrc.json'), 'utf8'));
  return (await format(PAGE_PATH, paragraphs.filter(Boolean).join('\n\n'), options)).code;
}
