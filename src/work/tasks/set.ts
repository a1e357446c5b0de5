// The two ways of a `set`: to give the data a new host block, or to write into the one that it must keep.
import { addon } from '../../../native/binding.js';
import { explained } from '../../../native/errors.js';
import { DataPlace } from '../../../places/data-place.js';
import type { Runtime } from '../../api/runtime.js';
import { addressFor, commitWrite, copyFor, pendingReadsOf } from '../../core/data/coherence.js';
import type { ElementArray } from '../../core/data/element-types.js';
import { DataAccess, type DataState } from '../../core/data/logical-data.js';
import type { Action, Job } from '../../core/job.js';
import { forData } from '../../core/plan/transfers.js';
import { Postponement } from '../../core/plan-result.js';
import type { Block } from '../../device/memory/block.js';
import { Bookkeeping, jobToWrite } from './bookkeeping.js';

const host = DataPlace.host();

/** A `set` of this size, or of this share of the host's limit, closes the window. */
const LARGE_BYTES = 2 ** 20;
const LARGE_SHARE = 1 / 1024;

/** The values are checked already. `target` is the data itself, or in a recording the constant that stands for it. */
export function submitSet(runtime: Runtime, data: DataState, target: DataState, values: ElementArray): void {
  const { memory, sequencer } = runtime;
  const keepsBlock = target.tiling !== undefined || target.home?.block.place.kind === 'host';
  if (keepsBlock) checkFit(runtime, data);
  const job = keepsBlock
    ? jobToSetInPlace(runtime, target, values)
    : jobToReplace(runtime, target, stage(runtime, data, values));
  target.markWritten();
  sequencer.submit(job);
  // So that backpressure learns of large uploads before a window's worth of them is staged.
  if (data.bytes >= Math.min(LARGE_BYTES, LARGE_SHARE * memory.limits.onHost)) sequencer.closeWindow();
}

function checkFit({ memory }: Runtime, data: DataState): void {
  memory.limits.checkFit(`The set() of ${data}`, [new DataAccess(data, 'write', undefined)], host);
}

function jobToReplace({ engine, planner }: Runtime, target: DataState, block: Block | undefined): Job {
  return new Bookkeeping((data) => {
    planner.replace(data, block);
    engine.tracer?.replaced(data);
  }).jobFor(target);
}

/** A new host block with the values in it. Empty data needs none. */
function stage(runtime: Runtime, data: DataState, values: ElementArray): Block | undefined {
  if (data.bytes === 0) return undefined;
  const block = takeHostBlock(runtime, data);
  addon.copyIn(block.address, values);
  return block;
}

/** It cannot wait, so it makes do with what earlier closes and needless host copies give at once. */
function takeHostBlock(runtime: Runtime, data: DataState): Block {
  const { memory, planner, sequencer } = runtime;
  const pool = memory.poolAt(host);
  const { bytes } = data;
  for (let attempts = 1; ; attempts++) {
    try {
      return pool.take(bytes, undefined);
    } catch (error) {
      checkFit(runtime, data);
      if (attempts === 1) sequencer.catchUp();
      else if (
        memory.isInAllocator ||
        !planner.evictor.evictUntil(() => pool.unusedBytes >= attempts * bytes, pool, [])
      )
        throw explained(`Cannot set ${data}`, error);
    }
  }
}

/** Adopted host memory and tiles keep their block, so it must be free first. */
function jobToSetInPlace({ memory, planner }: Runtime, data: DataState, values: ElementArray): Job {
  const contents = new Uint8Array(values.buffer, values.byteOffset, values.byteLength).slice();
  const action: Action = {
    tally: undefined,
    account: data.scope,
    obstacle: ({ accesses }) => pendingReadsOf(accesses, host),
    plan({ accesses }) {
      const needs = planner.acquire(accesses, host, forData);
      if (needs.size > 0) throw new Postponement(needs.completion());
      if (data.bytes > 0) addon.copyIn(addressFor(new DataAccess(data, 'write', host), host), contents);
      for (const access of accesses) commitWrite(access.data, copyFor(access, host), undefined, undefined);
    },
    describe: () => `The set() of ${data}`,
  };
  const job = jobToWrite(action, [data]);
  const pool = memory.poolAt(host);
  pool.waitingBytes += data.bytes;
  job.whenDecided(() => {
    pool.waitingBytes -= data.bytes;
  });
  return job;
}
