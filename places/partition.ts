import { addon, type ContextInfo, type Handle } from '../native/binding.js';
import { hasCode } from '../native/errors.js';
import { type ClosingPlace, guardClose, throwFirstFailure } from './closing.js';
import { Described } from './describing.js';
import { checkName } from './naming.js';
import type { GpuPlace, Partition, SplitLimits, SplitSize } from './place.js';
import { checkLength, invalid, isIntegerIn } from './validation.js';

export function describeLimits(smCount: number, { minimum, step }: SplitLimits): string {
  return `It has ${smCount} SMs, and grants at least ${minimum}, in steps of ${step}`;
}

/** The sizes as the addon takes them, with 0 for `'rest'`. The driver decides whether they fit after rounding. */
export function encodeSizes(sizes: unknown, smCount: number): Uint32Array {
  if (!Array.isArray(sizes) || sizes.length === 0) throw invalid('the sizes', 'an array of SM counts', sizes);
  checkLength('the split', sizes.length, smCount, 'sizes, one for each SM');
  if (sizes.indexOf('rest') !== sizes.lastIndexOf('rest'))
    throw invalid("'rest'", 'given once at most', sizes);
  return Uint32Array.from(sizes, (size: unknown) => {
    if (size === 'rest') return 0;
    if (isIntegerIn(size, 1, smCount)) return size;
    throw invalid('each size', `'rest' or an integer from 1 to ${smCount}`, size);
  });
}

/** Sizes that are not an array, or that are too many, are left for `encodeSizes` to refuse. */
export function checkNames(names: unknown, sizes: unknown, smCount: number): (string | undefined)[] {
  if (names === undefined || !Array.isArray(sizes) || sizes.length > smCount) return [];
  if (!Array.isArray(names) || names.length !== sizes.length)
    throw invalid('names', 'an array with one string for each size', names);
  return Array.from(names, (name, index) => checkName(`names[${index}]`, name));
}

export async function splitContext(
  context: Handle<'context'>,
  sizes: Uint32Array,
  overlap: boolean,
): Promise<ContextInfo[]> {
  try {
    return await addon.split(context, sizes, overlap);
  } catch (error) {
    if (!hasCode(error, 'BUSY')) throw error;
    // The partition that is in the way may be one that an ended Worker left behind, so retry once it is destroyed.
    await addon.finishCleanups();
    return addon.split(context, sizes, overlap);
  }
}

interface OwnedPlace extends GpuPlace, ClosingPlace {
  shutDown(): Promise<void>;
}

export class OwningPartition extends Described implements Partition<readonly SplitSize[]> {
  readonly places: readonly OwnedPlace[];
  readonly #onClosed: () => void;

  constructor(places: OwnedPlace[], onClosed: () => void) {
    super();
    this.places = Object.freeze(places);
    this.#onClosed = onClosed;
  }

  close(): Promise<void> {
    return guardClose(`the close() of ${this}`, this.places, this.shutDown());
  }

  async shutDown(): Promise<void> {
    const outcomes = await Promise.allSettled(this.places.map((place) => place.shutDown()));
    this.#onClosed();
    throwFirstFailure(outcomes);
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  override toString(): string {
    return `a partition into ${this.places.map((place) => place.smCount).join(' + ')} SMs`;
  }
}
