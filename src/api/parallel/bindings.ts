// Checks the shape and the named arguments of a `parallelFor`.
import { types } from 'node:util';
import { ExecPlaceError } from '../../../native/errors.js';
import { Described, show } from '../../../places/describing.js';
import { checkLength, invalid, isIntegerIn } from '../../../places/validation.js';
import { checkElement, type Element, elementOfArray } from '../../core/data/element-types.js';
import { DataAccess } from '../../core/data/logical-data.js';
import { type Combiner, ReductionAccess } from '../../core/data/reduction.js';
import { overlap } from '../../core/data/tiling.js';
import { checkAccessCount } from '../../work/kernels/arguments.js';
import { INDICES } from '../../work/loops/source.js';

export type Binding = { readonly name: string } & (
  | { readonly kind: 'data'; readonly element: Element; readonly access: DataAccess }
  | { readonly kind: 'token'; readonly access: DataAccess }
  | {
      readonly kind: 'reduction';
      readonly element: Element;
      readonly access: DataAccess;
      readonly combiner: Combiner;
    }
  | {
      readonly kind: 'scalar';
      readonly element: Element | undefined;
      readonly access?: undefined;
      readonly value: number | bigint | boolean;
    }
);

/** An argument's name goes into the generated source, so it must be an identifier, and not a reserved one. */
const NAME = /^(?!_[_A-Z]|execplace|[ijk]$)[A-Za-z_]\w*$/;

/** A kernel's parameters have room for fewer than this many pointers, extents and numbers. Tokens take none. */
const MOST_ARGUMENTS = 4096;

const MOST_NAME_CHARACTERS = 4096;

const FLOAT64 = checkElement('float64');
const INT64 = checkElement('int64');

export function checkLoopShape(shape: unknown): readonly number[] {
  const extents: unknown[] = Array.isArray(shape) && shape.length <= INDICES.length ? [...shape] : [shape];
  if (!extents.every((extent) => isIntegerIn(extent, 0, 2 ** 53 - 1)))
    throw invalid("parallelFor's shape", 'an integer of at least 0, or an array of up to three', shape);
  if (!Number.isSafeInteger(productOf(extents)))
    throw invalid("parallelFor's shape", 'small enough to count', shape);
  return extents;
}

export const productOf = (extents: readonly number[]): number => extents.reduce((a, b) => a * b, 1);

/** The iterations for each value of `i`. */
export const rowLengthOf = (shape: readonly number[]): number => (shape[1] ?? 1) * (shape[2] ?? 1);

export function checkBindings(args: unknown): Binding[] {
  if (typeof args !== 'object' || args === null || Symbol.iterator in args || args instanceof Described)
    throw invalid("parallelFor's arguments", 'an object such as { x: x.read(), a: 2 }', args);
  const names = Object.keys(args);
  checkAccessCount(names.length);
  const bindings = names.map((name) => {
    checkLength("The name of a loop's argument", name.length, MOST_NAME_CHARACTERS, 'characters');
    if (NAME.test(name)) return bind(name, (args as Record<string, unknown>)[name]);
    const expected = "a C++ identifier that is not i, j or k, and does not start with '__' or 'execplace'";
    throw invalid("The name of each of parallelFor's arguments", expected, name);
  });
  const passed = withoutTokens(bindings);
  checkLength('A loop', passed.length, MOST_ARGUMENTS, 'arguments besides tokens');
  const axes = passed.reduce((sum, { access }) => sum + (access?.data.shape.length ?? 0), 0);
  checkLength("A loop's data", axes, MOST_ARGUMENTS, 'axes in all');
  for (const binding of passed) {
    if (binding.kind === 'reduction') checkOnlyWriter(binding, binding.access, passed);
  }
  return bindings;
}

/** The arguments that the kernel gets. They are few enough to compare in pairs, whereas tokens need not be. */
export function withoutTokens(bindings: readonly Binding[]): readonly Binding[] {
  return bindings.some(({ kind }) => kind === 'token')
    ? bindings.filter(({ kind }) => kind !== 'token')
    : bindings;
}

/** Refuses any other write to a reduction's result, since which write came last would depend on the loop's size. */
function checkOnlyWriter(reducing: Binding, { data }: DataAccess, bindings: readonly Binding[]): void {
  for (const other of bindings) {
    const { access } = other;
    if (other === reducing || !access?.writes || !overlap(access.data, data)) continue;
    const message = `Cannot reduce into ${data}: the loop writes it as ${show(other.name)} too`;
    throw new ExecPlaceError('INVALID_ARGUMENT', message);
  }
}

function bind(name: string, value: unknown): Binding {
  if (value instanceof DataAccess) {
    const { element } = value.data;
    return element ? { name, kind: 'data', element, access: value } : { name, kind: 'token', access: value };
  }
  if (value instanceof ReductionAccess)
    return {
      name,
      kind: 'reduction',
      element: value.element,
      access: value.result,
      combiner: value.combiner,
    };
  if (typeof value === 'number') return { name, kind: 'scalar', element: FLOAT64, value };
  if (typeof value === 'boolean') return { name, kind: 'scalar', element: undefined, value };
  if (INT64.accepts(value)) return { name, kind: 'scalar', element: INT64, value };
  const element = types.isTypedArray(value) && value.length === 1 && elementOfArray(value);
  if (element) return { name, kind: 'scalar', element, value: value[0] as number | bigint };
  const expected =
    'an access such as x.read(), a number, a 64-bit bigint, a boolean or a typed array of one element';
  throw invalid(`parallelFor's argument ${show(name)}`, expected, value);
}
