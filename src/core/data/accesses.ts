// What accesses refer to while their job is planned. `usual` is the data place of an access that names none.
import type { DataPlace } from '../../../places/data-place.js';
import type { Failure } from '../../support/failure.js';
import type { Instance } from './instance.js';
import type { DataAccess } from './logical-data.js';

/** Undefined until memory is reserved, and always for tokens and empty data. */
export function instanceFor({ coherence, at }: DataAccess, usual: DataPlace): Instance | undefined {
  return coherence.instanceAt(at === undefined ? usual : at);
}

/** The whole's instance. It serves an access to a view too, which has no instances of its own. */
export function wholeInstanceFor({ data, at }: DataAccess, usual: DataPlace): Instance | undefined {
  return data.bytes === 0 ? undefined : data.whole.coherence.instanceAt(at ?? usual);
}

/** 0 for tokens and empty data. */
export function addressFor(access: DataAccess, usual: DataPlace): number {
  const instance = wholeInstanceFor(access, usual);
  return instance ? instance.block.address + access.data.offset : 0;
}

/** Resolves when the first of these instances that a `get` still needs may be overwritten. Undefined if all may be now. */
export function pendingGetsOf(accesses: readonly DataAccess[], usual: DataPlace): Promise<void> | undefined {
  const blocks = accesses.map((access) => instanceFor(access, usual)?.block);
  return blocks.find((block) => block?.hasPendingGets)?.pendingGets();
}

/** The failure that has poisoned one of the inputs, if any has. */
export function poisonOf(accesses: readonly DataAccess[]): Failure | undefined {
  for (const { data, reads } of accesses) {
    const poison = reads ? data.coherence.findPoison() : undefined;
    if (poison) return poison;
  }
  return undefined;
}

/**
 * Call this right after the accesses are acquired, and call its result once their needs are complete. That gives the
 * failure of any write or copy that should have produced an input.
 */
export function watchInputs(accesses: readonly DataAccess[], usual: DataPlace): () => Failure | undefined {
  const points = accesses.flatMap((access) =>
    access.reads ? [access.coherence.writer, instanceFor(access, usual)?.readyAt] : [],
  );
  return () => points.find((point) => point?.failure)?.failure;
}
