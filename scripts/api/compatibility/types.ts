// Finds what a release's declarations promised and today's do not.
//
// Assignability cannot judge this. It lets a method's parameter narrow, and it takes a new method of Scheduler for a
// narrowing of every function that takes one. So the declarations are compared as written, part by part. That errs on
// one side: a type that is rewritten in another form is reported, even if it means the same.
import type * as TS from 'extractor-typescript';
import {
  alternativesOf,
  basesOf,
  childrenOf,
  has,
  isObjectType,
  isOptional,
  isReadonly,
  isRest,
  membersOf,
  type ObjectType,
  referentOf,
  type Table,
  textOf,
  ts,
  typeOf,
  typeParametersOf,
} from './syntax.js';

/** Whether the library gives values of a type to the program, or takes them from it. */
type Flow = 'given' | 'taken';
const opposite = (flow: Flow): Flow => (flow === 'given' ? 'taken' : 'given');

const isStringLiteral = (node: TS.Node): boolean =>
  ts.isLiteralTypeNode(node) && ts.isStringLiteral(node.literal);

/** Each method takes a part of the release, its counterpart of today and where it is, and returns the breaks. */
export class TypeComparison {
  readonly #old: Table;
  readonly #now: Table;
  readonly #exported: ReadonlySet<string>;
  /** The release's declarations that have been reached, each with its name of today. */
  readonly #reached: Record<Flow, Map<string, string>> = { given: new Map(), taken: new Map() };

  constructor(old: Table, now: Table, exported: ReadonlySet<string>) {
    this.#old = old;
    this.#now = now;
    this.#exported = exported;
  }

  /** Follows the exported values to all that they use, and then the exported types that are left. */
  breaks(values: readonly string[]): string[] {
    const { given, taken } = this.#reached;
    const done = { given: new Set<string>(), taken: new Set<string>() };
    const breaks: string[] = [];
    const compareNext = (flow: Flow): boolean => {
      const [name, today = ''] = [...this.#reached[flow]].find(([each]) => !done[flow].has(each)) ?? [];
      if (name === undefined) return false;
      done[flow].add(name);
      const old = this.#old.get(name) ?? [];
      // The program only passes back an object that the library gave it, so that may gain members.
      if (flow === 'taken' && given.has(name) && old.every(isObjectType)) return true;
      breaks.push(...this.#overloads(old, this.#now.get(today), flow, name.replace('typeof ', '')));
      return true;
    };

    for (const roots of [values.flatMap((name) => [name, `typeof ${name}`]), [...this.#exported]]) {
      for (const name of roots) if (this.#old.has(name) && !taken.has(name)) given.set(name, name);
      while (compareNext('given') || compareNext('taken'));
    }
    return [...new Set(breaks)];
  }

  #overloads(old: readonly TS.Node[], now: readonly TS.Node[] | undefined, flow: Flow, at: string): string[] {
    if (!now) return [`${at} is gone`];
    return old.flatMap((overload, index) => {
      const attempts = now.map((candidate) => this.#declaration(overload, candidate, flow, at));
      if (attempts.some(({ length }) => length === 0)) return [];
      if (now.length < old.length) return [`${at} has lost the overload ${textOf(overload)}`];
      return attempts[index] ?? [];
    });
  }

  /** Also a member, or a parameter. */
  #declaration(old: TS.Node, now: TS.Node, flow: Flow, at: string): string[] {
    const breaks = ts.isFunctionLike(old) ? [] : this.#typeParameters(old, now, at);
    if (isOptional(old) && !isOptional(now)) breaks.push(`${at} has become required`);
    if (!isOptional(old) && isOptional(now) && flow === 'given') breaks.push(`${at} has become optional`);
    if (!isReadonly(old) && isReadonly(now)) breaks.push(`${at} has become readonly`);
    if (!has(old, 'Abstract') && has(now, 'Abstract')) breaks.push(`${at} has become abstract`);
    return [...breaks, ...this.#type(typeOf(old), typeOf(now), flow, at)];
  }

  #typeParameters(old: TS.Node, now: TS.Node, at: string): string[] {
    const [before, after] = [typeParametersOf(old), typeParametersOf(now)];
    const added = after.slice(before.length).filter((parameter) => !parameter.default);
    return [
      ...before.flatMap((parameter, index) => this.#type(parameter, after[index], 'taken', at)),
      ...added.map(({ name }) => `${at} requires the new type parameter ${name.text}`),
    ];
  }

  #type(old: TS.Node | undefined, now: TS.Node | undefined, flow: Flow, at: string): string[] {
    if (!old) return [];
    if (!now) return [`${at} has lost ${textOf(old)}`];
    if ([old, now].some((node) => alternativesOf(node)[0] !== node)) return this.#union(old, now, flow, at);
    if (isObjectType(old) && isObjectType(now)) return this.#object(old, now, flow, at);
    if (ts.isFunctionLike(old) && ts.isFunctionLike(now)) return this.#signature(old, now, flow, at);

    const changed = [`${at} has changed from ${textOf(old)} to ${textOf(now)}`];
    if (ts.isIdentifier(old) && ts.isIdentifier(now)) return this.#follow(old, now, flow) ? [] : changed;
    const [before, after] = [childrenOf(old), childrenOf(now)];
    const operatorOf = (node: TS.Node) => (node as TS.TypeOperatorNode).operator;
    if (old.kind !== now.kind || operatorOf(old) !== operatorOf(now)) return changed;
    if (before.length !== after.length) return changed;
    if (before.length === 0) return textOf(old) === textOf(now) ? [] : changed;
    // To widen a condition changes the outcome, so it is held to the stricter rule.
    const flowOf = (child: TS.Node) =>
      ts.isConditionalTypeNode(old) && child === old.extendsType ? 'given' : flow;
    return before.flatMap((child, index) => this.#type(child, after[index], flowOf(child), at));
  }

  /** Whether both name the same thing. One that cannot be imported may have been renamed. */
  #follow(old: TS.Identifier, now: TS.Identifier, flow: Flow): boolean {
    const [name, today] = [referentOf(old), referentOf(now)];
    if (!this.#old.has(name)) return name === today;
    const isRenamed =
      !this.#exported.has(name) && !this.#now.has(name) && this.#now.has(today) && !this.#old.has(today);
    if (name !== today && !isRenamed) return false;
    const reached = this.#reached[flow];
    if (!reached.has(name)) reached.set(name, today);
    return reached.get(name) === today;
  }

  /** No alternative may go. What the library gives may gain only a name in a list of names, such as an error code. */
  #union(old: TS.Node, now: TS.Node, flow: Flow, at: string): string[] {
    const [before, after] = [alternativesOf(old), alternativesOf(now)];
    const fits = (a: TS.Node, b: TS.Node) => this.#type(a, b, flow, at).length === 0;
    const lost = before.filter((a) => !after.some((b) => fits(a, b)));
    const mayGain = (b: TS.Node) => flow === 'taken' || [...before, b].every(isStringLiteral);
    const gained = after.filter((b) => !mayGain(b) && !before.some((a) => fits(a, b)));
    return [
      ...lost.map((each) => `${at} has lost ${textOf(each)}`),
      ...gained.map((each) => `${at} may now be ${textOf(each)}`),
    ];
  }

  #object(old: ObjectType, now: ObjectType, flow: Flow, at: string): string[] {
    const [before, after] = [membersOf(old, this.#old), membersOf(now, this.#now)];
    const demanded = [...after].filter(([name, nodes]) => !before.has(name) && !nodes.every(isOptional));
    // A base that no program can name counts only for its members, and for the type arguments that they get.
    const counts = ({ expression, typeArguments }: TS.ExpressionWithTypeArguments) =>
      typeArguments || this.#exported.has(expression.getText()) || !this.#old.has(expression.getText());
    const isKept = (base: TS.Node) =>
      basesOf(now, this.#now).some((other) => this.#type(base, other, flow, at).length === 0);
    const lostBases = basesOf(old, this.#old).filter((base) => counts(base) && !isKept(base));
    return [
      ...[...before].flatMap(([name, nodes]) =>
        this.#overloads(nodes, after.get(name), flow, `${at}.${name}`),
      ),
      ...(flow === 'taken' ? demanded.map(([name]) => `${at} requires the new member ${name}`) : []),
      ...lostBases.map((base) => `${at} no longer extends ${textOf(base)}`),
    ];
  }

  /** A function that the library takes is a callback, whose arguments the library gives. */
  #signature(old: TS.SignatureDeclaration, now: TS.SignatureDeclaration, flow: Flow, at: string): string[] {
    const kept = old.parameters.flatMap((parameter, index) => {
      const [today, where] = [now.parameters[index], `${at}(${textOf(parameter.name)})`];
      if (!today || isRest(parameter) !== isRest(today)) return [`${where} is gone`];
      return this.#declaration(parameter, today, opposite(flow), where);
    });
    const demanded = now.parameters.slice(old.parameters.length).filter((each) => !isOptional(each));
    const gaveNothing = flow === 'given' && old.type?.kind === ts.SyntaxKind.VoidKeyword;
    return [
      ...this.#typeParameters(old, now, at),
      ...kept,
      ...(flow === 'given'
        ? demanded.map(({ name }) => `${at} requires the new parameter ${textOf(name)}`)
        : []),
      ...(gaveNothing ? [] : this.#type(old.type, now.type, flow, `The result of ${at}`)),
    ];
  }
}
