// Checks the shape and the named arguments of a `parallelFor`.
import { types } from 'node:util';
import { ExecPlaceError } from '../../../native/errors.js';
import { Described, show } from '../../../places/describing.js';
import { checkLength, invalid } from '../../../places/validation.js';
import { checkElement, type Element, elementOfArray } from '../../core/data/element-types.js';
import { DataAccess, type LogicalData } from '../../core/data/logical-data.js';
import { ReductionAccess } from '../../core/data/reduction.js';
import { overlap } from '../../core/data/tiling.js';
import type { LoopParameter } from '../../core/launch.js';
import { checkAccessCount } from '../../work/kernels/arguments.js';
import { INDICES } from '../../work/loops/stage-code.js';
import { countOf, extentsIn } from '../handles/shapes.js';

/** All that a loop's plan depends on of one named argument. */
export interface Form {
  readonly name: string;
  readonly kind: LoopParameter['kind'];
  /** Undefined for a token and for a boolean. */
  readonly element: Element | undefined;
  readonly writes: boolean;
  readonly rank: number;
  /** Whether it is data whose offsets need 64 bits. */
  readonly isWide: boolean;
  readonly combine: string | undefined;
}

/** One named argument of one call. All kinds have all the fields, so that the code which reads them stays monomorphic. */
export interface Binding extends Form {
  /** For a reduction, the write of its result. */
  readonly access: DataAccess | undefined;
  /** A scalar, or a reduction's identity. */
  readonly value: Scalar | undefined;
}

type Scalar = number | bigint | boolean;

/** The most elements for offsets of 32 bits. It leaves room for the last block to reach beyond the end. */
export const MOST_NARROW = 2 ** 30;

/** An argument's name goes into the generated source, so it must be an identifier, and not a reserved one. */
const NAME = /^(?!_[_A-Z]|execplace|[ijk]$)[A-Za-z_]\w*$/;

/** A kernel's parameters have room for fewer than this many pointers, extents and numbers. Tokens take none. */
const MOST_ARGUMENTS = 4096;

const MOST_NAME_CHARACTERS = 4096;

const FLOAT64 = checkElement('float64');
const INT64 = checkElement('int64');

export function checkLoopShape(shape: unknown): readonly number[] {
  const extents = extentsIn(Array.isArray(shape) && shape.length <= INDICES.length ? shape : [shape]);
  if (!extents)
    throw invalid("parallelFor's shape", 'an integer of at least 0, or an array of up to three', shape);
  if (!Number.isSafeInteger(countOf(extents)))
    throw invalid("parallelFor's shape", 'small enough to count', shape);
  return extents;
}

/** The iterations for each value of `i`. */
export const rowLengthOf = (shape: readonly number[]): number => (shape[1] ?? 1) * (shape[2] ?? 1);

/** `earlier` are the arguments of a call that has passed. A name that is in the same position there needs no check. */
export function checkBindings(args: unknown, earlier: readonly Form[] | undefined): Binding[] {
  if (typeof args !== 'object' || args === null || Symbol.iterator in args || args instanceof Described)
    throw invalid("parallelFor's arguments", 'an object such as { x: x.read(), a: 2 }', args);
  const names = Object.keys(args);
  checkAccessCount(names.length);
  const bindings = new Array<Binding>(names.length);
  let passed = 0;
  let axes = 0;
  for (let at = 0; at < names.length; at++) {
    const name = names[at] as string;
    if (name !== earlier?.[at]?.name) checkArgumentName(name);
    const binding = bind(name, (args as Record<string, unknown>)[name]);
    bindings[at] = binding;
    if (binding.kind !== 'token') passed++;
    axes += binding.rank;
  }
  checkLength('A loop', passed, MOST_ARGUMENTS, 'arguments besides tokens');
  checkLength("A loop's data", axes, MOST_ARGUMENTS, 'axes in all');
  return bindings;
}

function checkArgumentName(name: string): void {
  checkLength("The name of a loop's argument", name.length, MOST_NAME_CHARACTERS, 'characters');
  if (NAME.test(name)) return;
  const expected = "a C++ identifier that is not i, j or k, and does not start with '__' or 'execplace'";
  throw invalid("The name of each of parallelFor's arguments", expected, name);
}

/** Gives whether memory that the loop writes has two names. Only tokens can be too many to compare in pairs. */
export function checkAliases(all: readonly Binding[]): boolean {
  const bindings = all.length > MOST_ARGUMENTS ? all.filter(({ kind }) => kind !== 'token') : all;
  let hasAliases = false;
  for (let at = 0; at < bindings.length; at++) {
    const { kind, writes, access } = bindings[at] as Binding;
    if (!writes || kind === 'token') continue;
    const { data } = access as DataAccess;
    for (let otherAt = 0; otherAt < bindings.length; otherAt++) {
      const other = bindings[otherAt] as Binding;
      if (otherAt === at || other.access === undefined || other.access.data.whole !== data.whole) continue;
      hasAliases = true;
      if (kind === 'reduction') checkOnlyWriter(data, other.name, other.access);
    }
  }
  return hasAliases;
}

/** Refuses any other write to a reduction's result, since which write came last would depend on the loop's size. */
function checkOnlyWriter(data: LogicalData, otherName: string, other: DataAccess): void {
  if (!other.writes || !overlap(other.data, data)) return;
  const message = `Cannot reduce into ${data}: the loop writes it as ${show(otherName)} too`;
  throw new ExecPlaceError('INVALID_ARGUMENT', message);
}

export function bind(name: string, value: unknown): Binding {
  if (value instanceof DataAccess) {
    const { element } = value.data;
    return bindingOf(name, element ? 'data' : 'token', element, value);
  }
  if (typeof value === 'number') return bindingOf(name, 'scalar', FLOAT64, undefined, value);
  if (value instanceof ReductionAccess) {
    const { element, result, combiner } = value;
    return bindingOf(name, 'reduction', element, result, combiner.identity, combiner.combine);
  }
  if (typeof value === 'boolean') return bindingOf(name, 'scalar', undefined, undefined, value);
  if (INT64.accepts(value)) return bindingOf(name, 'scalar', INT64, undefined, value);
  const element = types.isTypedArray(value) && value.length === 1 && elementOfArray(value);
  if (element) return bindingOf(name, 'scalar', element, undefined, value[0]);
  const expected =
    'an access such as x.read(), a number, a 64-bit bigint, a boolean or a typed array of one element';
  throw invalid(`parallelFor's argument ${show(name)}`, expected, value);
}

function bindingOf(
  name: string,
  kind: Form['kind'],
  element: Element | undefined,
  access?: DataAccess,
  value?: Scalar,
  combine?: string,
): Binding {
  const writes = access?.writes === true;
  const rank = access?.data.shape.length ?? 0;
  const isWide = (access?.data.bytes ?? 0) > MOST_NARROW * (element?.bytes ?? 1);
  return { name, kind, element, writes, rank, isWide, combine, access, value };
}

/** A copy that keeps no data alive. */
export function formOf({ name, kind, element, writes, rank, isWide, combine }: Binding): Form {
  return { name, kind, element, writes, rank, isWide, combine };
}

export function hasForm(binding: Binding, form: Form): boolean {
  return (
    binding.name === form.name &&
    binding.kind === form.kind &&
    binding.element === form.element &&
    binding.writes === form.writes &&
    binding.rank === form.rank &&
    binding.isWide === form.isWide &&
    binding.combine === form.combine
  );
}
