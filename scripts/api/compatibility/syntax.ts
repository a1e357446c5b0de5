// Reads TypeScript declarations, with the parser that API Extractor brings. The project's compiler has no stable API.
import { createRequire } from 'node:module';
import type * as TS from 'extractor-typescript';

const extractor = createRequire(import.meta.url).resolve('@microsoft/api-extractor');
export const ts: typeof TS = createRequire(extractor)('typescript');

/** Nodes by name. Overloads share one. */
export type Table = Map<string, TS.Node[]>;

export function tableOf(nodes: readonly TS.Node[], keyOf: (node: TS.Node) => string): Table {
  const table: Table = new Map();
  for (const node of nodes) table.set(keyOf(node), [...(table.get(keyOf(node)) ?? []), node]);
  return table;
}

/** A constant or a function is under `typeof name`, since a type may have the same name. */
export function parse(source: string): Table {
  const { statements } = ts.createSourceFile('api.d.ts', source, ts.ScriptTarget.Latest, true);
  const declarations = statements.flatMap((statement): readonly TS.Node[] =>
    ts.isVariableStatement(statement) ? statement.declarationList.declarations : [statement],
  );
  const isValue = (node: TS.Node) => ts.isVariableDeclaration(node) || ts.isFunctionDeclaration(node);
  return tableOf(declarations, (node) => (isValue(node) ? 'typeof ' : '') + nameOf(node));
}

/** The key of what an identifier names. For a type parameter that is its position, so it may be renamed. */
export function referentOf({ text, parent }: TS.Identifier): string {
  if (ts.isTypeQueryNode(parent)) return `typeof ${text}`;
  const scopes: (readonly TS.TypeParameterDeclaration[])[] = [];
  for (let node = parent; node; node = node.parent) scopes.push(typeParametersOf(node));
  const generic = scopes.filter(({ length }) => length > 0);
  for (const [depth, parameters] of generic.entries()) {
    const index = parameters.findIndex(({ name }) => name.text === text);
    if (index >= 0) return `<${generic.length - depth}.${index}>`;
  }
  return text;
}

export type ObjectType = TS.ClassDeclaration | TS.InterfaceDeclaration | TS.TypeLiteralNode;

export const isObjectType = (node: TS.Node): node is ObjectType =>
  ts.isClassDeclaration(node) || ts.isInterfaceDeclaration(node) || ts.isTypeLiteralNode(node);

/** All that it extends or implements, directly or not. */
export function basesOf(type: ObjectType, declarations: Table): TS.ExpressionWithTypeArguments[] {
  const direct = ts.isTypeLiteralNode(type) ? [] : (type.heritageClauses ?? []).flatMap(({ types }) => types);
  return direct.flatMap((base) => [
    base,
    ...declarationsOfBase(base, declarations).flatMap((each) => basesOf(each, declarations)),
  ]);
}

/** The public ones, with those that it inherits. */
export function membersOf(type: ObjectType, declarations: Table): Table {
  const bases = basesOf(type, declarations).flatMap((base) => declarationsOfBase(base, declarations));
  const keyOf = (member: TS.Node) => (has(member, 'Static') ? 'static ' : '') + nameOf(member);
  const all = new Map([...bases.reverse(), type].flatMap(({ members }) => [...tableOf(members, keyOf)]));
  const isHidden = (member: TS.Node) => has(member, 'NonPublicAccessibilityModifier');
  return new Map([...all].filter(([, overloads]) => !overloads.some(isHidden)));
}

function declarationsOfBase(
  { expression }: TS.ExpressionWithTypeArguments,
  declarations: Table,
): ObjectType[] {
  return (declarations.get(expression.getText()) ?? []).filter(isObjectType);
}

function nameOf(node: TS.Node): string {
  if (ts.isConstructorDeclaration(node)) return 'constructor';
  return (node as TS.NamedDeclaration).name?.getText() ?? `(${ts.SyntaxKind[node.kind]})`;
}

export const has = (node: TS.Node, modifier: keyof typeof TS.ModifierFlags): boolean =>
  (ts.getCombinedModifierFlags(node as TS.Declaration) & ts.ModifierFlags[modifier]) !== 0;

export const isReadonly = (node: TS.Node): boolean => has(node, 'Readonly') || ts.isGetAccessor(node);

export const isRest = ({ dotDotDotToken }: TS.ParameterDeclaration): boolean => dotDotDotToken !== undefined;

export const isOptional = (node: TS.Node): boolean =>
  (node as TS.PropertySignature).questionToken !== undefined || (ts.isParameter(node) && isRest(node));

export const typeParametersOf = (node: TS.Node): readonly TS.TypeParameterDeclaration[] =>
  (node as TS.SignatureDeclaration).typeParameters ?? [];

/** The type of a member or a declaration. A signature, a class or an interface is its own. */
export function typeOf(node: TS.Node): TS.Node {
  if (ts.isFunctionLike(node) && !ts.isGetAccessor(node)) return node;
  const { type, initializer } = node as TS.VariableDeclaration;
  return type ?? initializer ?? node;
}

/** The members of a union, or else the type alone. */
export function alternativesOf(node: TS.Node): TS.Node[] {
  if (ts.isParenthesizedTypeNode(node)) return alternativesOf(node.type);
  return ts.isUnionTypeNode(node) ? node.types.flatMap(alternativesOf) : [node];
}

export function childrenOf(node: TS.Node): TS.Node[] {
  const children: TS.Node[] = [];
  node.forEachChild((child) => void children.push(child));
  return children;
}

export const textOf = (node: TS.Node): string => node.getText().replace(/\s+/g, ' ');
