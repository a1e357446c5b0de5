import { ExecPlaceError } from '../../../native/errors.js';
import { Described } from '../../../places/describing.js';
import { checkOptions, checkText, invalid } from '../../../places/validation.js';
import type { isAccess, Reduction } from './data.js';
import type { Element, ElementType } from './element-types.js';
import type { DataAccess } from './logical-data.js';

export interface Combiner {
  /** A C++ expression in `a` and `b`. */
  readonly combine: string;
  readonly identity: number | bigint;
}

/** The object behind `Reduction`. */
export class ReductionAccess extends Described implements Reduction {
  declare readonly [isAccess]: true;
  readonly mode = 'reduce';
  /** The write of its result. */
  readonly result: DataAccess;
  readonly element: Element;
  readonly combiner: Combiner;

  constructor(result: DataAccess, operator: unknown) {
    super();
    const { data } = result;
    const element = data.element as Element;
    if (data.bytes !== element.bytes)
      throw new ExecPlaceError('INVALID_ARGUMENT', `Cannot reduce into ${data}: it must have one element`);
    if (element.isNarrowFloat)
      throw new ExecPlaceError('UNSUPPORTED', `Cannot reduce into ${data}. Reduce into float32`);
    this.result = result;
    this.element = element;
    this.combiner = combinerOf(operator, element);
  }

  get dtype(): ElementType {
    return this.element.name;
  }

  override toString(): string {
    return `reduce() of ${this.result.data}`;
  }
}

function combinerOf(operator: unknown, element: Element): Combiner {
  if (operator === 'sum') return { combine: 'a + b', identity: 0 };
  if (operator === 'min') return { combine: 'min(a, b)', identity: rangeOf(element)[1] };
  if (operator === 'max') return { combine: 'max(a, b)', identity: rangeOf(element)[0] };
  if (typeof operator !== 'object' || operator === null)
    throw invalid("reduce's argument", "'sum', 'min', 'max' or { combine, identity }", operator);
  checkOptions('reduce', operator, ['combine', 'identity']);
  const { combine, identity } = operator as Partial<Combiner>;
  if (!element.accepts(identity)) throw invalid('identity', element.expectation, identity);
  return { combine: checkText('combine', combine), identity };
}

function rangeOf({ isInteger, name, bytes }: Element): [number, number] | [bigint, bigint] {
  if (!isInteger) return [-Infinity, Infinity];
  const count = 1n << BigInt(8 * bytes);
  const least = name.startsWith('u') ? 0n : -count / 2n;
  return bytes === 8 ? [least, least + count - 1n] : [Number(least), Number(least + count - 1n)];
}
