// Syntax queries on which the transform, which embeds type declarations, and the compiler, which reads them, must agree.
import { visitorKeys, type Node } from 'oxc-parser';

export function getChildNodes(node: Node): Node[] {
  const properties = node as unknown as Record<string, Node | (Node | null)[] | null | undefined>;
  const children: Node[] = [];
  for (const key of visitorKeys[node.type]) {
    const property = properties[key];
    if (Array.isArray(property)) {
      for (const child of property) if (child) children.push(child);
    } else if (property) children.push(property);
  }
  return children;
}

/** Returns the text of an identifier or a literal that is used as a name. */
export function getNameText(node: Node): string {
  return 'name' in node && typeof node.name === 'string'
    ? node.name
    : String((node as { value?: unknown }).value);
}

/** Returns the parts of a dotted name: `['a', 'b']` for `a.b`. Returns an empty list for any other expression. */
export function getNamePath(node: Node | null): string[] {
  if (node?.type === 'Identifier') return [node.name];
  if (node?.type === 'TSQualifiedName') return [...getNamePath(node.left), node.right.name];
  if (node?.type !== 'MemberExpression' || node.computed) return [];
  const prefix = getNamePath(node.object);
  return prefix.length > 0 ? [...prefix, getNameText(node.property)] : [];
}

/** A dotted name: in the enclosing scopes, or among the exports of the module `specifier`. */
export interface Reference {
  readonly node: Node;
  readonly path: readonly string[];
  readonly specifier?: string;
}

/**
 * Returns the references on which the type of `root` depends. It omits any initializer or function body whose type is
 * written out and, unless `includesMethods`, the members that are functions rather than data.
 */
export function findTypeReferences(root: Node, { includesMethods = false } = {}): Reference[] {
  const references: Reference[] = [];
  const pending = [root];
  for (const node of pending) {
    if (!includesMethods && isMethod(node)) continue;
    const path = getNamePath(node.type === 'TSImportType' ? node.qualifier : node);
    if (node.type === 'TSImportType') references.push({ node, path, specifier: node.source.value });
    else if (path.length > 0) references.push({ node, path });
    for (const child of getTypeDependencies(node, path.length > 0)) pending.push(child);
  }
  return references;
}

function isMethod(node: Node): boolean {
  if (node.type === 'TSMethodSignature' || node.type === 'MethodDefinition') return node.kind === 'method';
  return node.type === 'TSPropertySignature' && getAnnotationNode(node)?.type === 'TSFunctionType';
}

function getTypeDependencies(node: Node, isName: boolean): Node[] {
  if (node.type === 'TSImportType') return node.typeArguments ? [node.typeArguments] : [];
  if (isName) return [];
  const { id, key, name, label, computed, params, parameters, returnType, body, init } =
    node as Partial<NodeParts>;
  const omitted = new Set<unknown>([id, name, label, computed ? undefined : key, returnType && body]);
  if (id?.typeAnnotation) omitted.add(init);
  const isTypeList =
    node.type === 'TSTypeParameterInstantiation' || node.type === 'TSTypeParameterDeclaration';
  const patterns = isTypeList ? [] : [...(params ?? parameters ?? []), ...(id ? [id] : [])];
  for (const pattern of patterns) omitted.add(pattern);
  const annotations = patterns.flatMap((pattern) => getAnnotationNode(pattern) ?? []);
  return [...annotations, ...getChildNodes(node).filter((child) => !omitted.has(child))];
}

interface NodeParts extends Record<
  'key' | 'name' | 'label' | 'computed' | 'returnType' | 'body' | 'init',
  unknown
> {
  readonly id: (Node & { typeAnnotation?: unknown }) | null;
  readonly params: Node[];
  readonly parameters: Node[];
}

/** Returns the type that is written on `pattern`, a parameter or a variable. */
export function getAnnotationNode(pattern: Node): Node | undefined {
  if (pattern.type === 'TSParameterProperty') return getAnnotationNode(pattern.parameter);
  if (pattern.type === 'AssignmentPattern') return getAnnotationNode(pattern.left);
  return (pattern as { typeAnnotation?: { typeAnnotation?: Node } | null }).typeAnnotation?.typeAnnotation;
}

/** What a name in a scope, or among a module's exports, stands for. */
export type Binding =
  | { readonly kind: 'declaration'; readonly node: Node }
  /** Another name: one in the same scope or, with `specifier`, an export. An empty `path` is the whole module. */
  | { readonly kind: 'alias'; readonly path: readonly string[]; readonly specifier?: string };

export interface NamedBinding {
  readonly name: string;
  /** Whether `name` can be used in the statement's scope, as opposed to being only the name of an export. */
  readonly isLocal: boolean;
  readonly isExported: boolean;
  readonly binding: Binding;
}

/** The name under which `getStatementBindings` lists `export * from` and `export =`. */
export const ALL_EXPORTS = '*';

/** Returns the names that `statement` declares, imports or exports. */
export function getStatementBindings(statement: Node): NamedBinding[] {
  const createLocalDeclaration = (name: string, binding: Binding): NamedBinding => ({
    name,
    isLocal: true,
    isExported: false,
    binding,
  });
  const createExport = (name: string, binding: Binding): NamedBinding => ({
    name,
    isLocal: false,
    isExported: true,
    binding,
  });
  const createAlias = (path: string[], specifier?: string): Binding => ({ kind: 'alias', path, specifier });
  switch (statement.type) {
    case 'ImportDeclaration':
      return statement.specifiers.map((each) => {
        const path =
          each.type === 'ImportSpecifier'
            ? [getNameText(each.imported)]
            : each.type === 'ImportDefaultSpecifier'
              ? ['default']
              : [];
        return createLocalDeclaration(each.local.name, createAlias(path, statement.source.value));
      });
    case 'TSImportEqualsDeclaration': {
      const target = statement.moduleReference;
      const specifier = target.type === 'TSExternalModuleReference' ? target.expression.value : undefined;
      return [createLocalDeclaration(statement.id.name, createAlias(getNamePath(target), specifier))];
    }
    case 'ExportAllDeclaration': {
      const name = statement.exported ? getNameText(statement.exported) : ALL_EXPORTS;
      return [createExport(name, createAlias([], statement.source.value))];
    }
    case 'TSExportAssignment':
      return [createExport(ALL_EXPORTS, createAlias(getNamePath(statement.expression)))];
    case 'ExportNamedDeclaration':
      if (statement.declaration) {
        return getStatementBindings(statement.declaration).map((each) => ({ ...each, isExported: true }));
      }
      return statement.specifiers.map(({ local, exported }) =>
        createExport(getNameText(exported), createAlias([getNameText(local)], statement.source?.value)),
      );
    case 'ExportDefaultDeclaration': {
      const node = statement.declaration;
      const locals = getStatementBindings(node);
      const path = locals.length > 0 ? [locals[0].name] : getNamePath(node);
      return [
        ...locals,
        createExport('default', path.length > 0 ? createAlias(path) : { kind: 'declaration', node }),
      ];
    }
    case 'VariableDeclaration':
      return statement.declarations.flatMap((node) =>
        getPatternNames(node.id).map((name) => createLocalDeclaration(name, { kind: 'declaration', node })),
      );
    case 'TSModuleDeclaration':
      return [
        createLocalDeclaration(getNamePath(statement.id)[0] ?? '', { kind: 'declaration', node: statement }),
      ];
    case 'TSTypeAliasDeclaration':
    case 'TSInterfaceDeclaration':
    case 'TSEnumDeclaration':
    case 'TSDeclareFunction':
    case 'FunctionDeclaration':
    case 'ClassDeclaration':
      return statement.id
        ? [createLocalDeclaration(statement.id.name, { kind: 'declaration', node: statement })]
        : [];
    default:
      return [];
  }
}

/** Returns the variables that `pattern` declares or assigns to. */
export function getPatternNames(pattern: Node | null): string[] {
  switch (pattern?.type) {
    case 'Identifier':
      return [pattern.name];
    case 'TSAsExpression':
    case 'TSSatisfiesExpression':
    case 'TSNonNullExpression':
    case 'TSTypeAssertion':
      return getPatternNames(pattern.expression);
    case 'AssignmentPattern':
      return getPatternNames(pattern.left);
    case 'RestElement':
      return getPatternNames(pattern.argument);
    case 'Property':
      return getPatternNames(pattern.value);
    case 'ArrayPattern':
      return pattern.elements.flatMap(getPatternNames);
    case 'ObjectPattern':
      return pattern.properties.flatMap(getPatternNames);
    default:
      return [];
  }
}
