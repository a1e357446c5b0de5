// Describes blocks to Python. A block is not used again for as long as any tensor there can reach it.
import { addon } from '../../../native/binding.js';
import type { Lending } from '../../api/interop/loan.js';
import { wholeInstanceFor } from '../../core/data/accesses.js';
import type { LogicalData } from '../../core/data/logical-data.js';
import type { Block } from '../../device/memory/block.js';

/** Python's plain calls leave their work on this stream. A framework that exports a tensor makes it wait for the tensor. */
export const LEGACY_STREAM = 1n;

/** The arguments of `Memory` in execplace_bridge/tensors.py. Empty data has no block, and 0 for a claim. */
export type Description = [claim: number, pointer: number, dtype: string, shape: readonly number[]];

/**
 * Describes the data, and makes a *claim* on the whole's block for Python. Only Python ends a claim, so the result must
 * be sent to it. `onRelease` is called with the claim when the scheduler releases the block.
 */
export function describe(
  data: LogicalData,
  block: Block | undefined,
  onRelease?: (claim: number) => void,
): Description {
  const dtype = data.element?.name as string;
  if (!block) return [0, 0, dtype, data.shape];
  const { id, ended } = addon.claim(block.slab.info.handle);
  block.claimUntil(ended, onRelease && (() => onRelease(id)));
  return [id, block.address + data.offset, dtype, data.shape];
}

export function tagOfLoan({ access, at, stream }: Lending): object {
  const description = describe(access.data, wholeInstanceFor(access, at)?.block);
  const device = at.kind === 'host' ? null : (at.device ?? stream?.device ?? 0);
  return { loan: [description, access.writes, device, stream ? Number(stream.handle) : null] };
}
