// The ways of a `set`: to give the data a new host block, or to write into a block that it must keep.
import { addon } from '../../../native/binding.js';
import { explained } from '../../../native/errors.js';
import { DataPlace } from '../../../places/data-place.js';
import type { Core } from '../../core/core.js';
import { addressFor, instanceFor, pendingGetsOf } from '../../core/data/accesses.js';
import type { ElementArray } from '../../core/data/element-types.js';
import { DataAccess, type LogicalData } from '../../core/data/logical-data.js';
import type { Action, Job } from '../../core/job.js';
import { forData } from '../../core/plan/transfers.js';
import { PLANNED, RetryAfter } from '../../core/plan-result.js';
import { AllocationFailure } from '../../device/memory/allocation-failure.js';
import type { Block } from '../../device/memory/block.js';
import { jobToUpdate, jobToWrite } from './bookkeeping.js';

export type SetParts = Pick<Core, 'memory' | 'planner' | 'residency' | 'sequencer' | 'tracer' | 'transfers'>;

const host = DataPlace.host();

// A `set` is large from this size on, or from this share of the host's limit.
const LARGE_BYTES = 2 ** 20;
const LARGE_SHARE = 1 / 1024;

/** Copies the values at once. `target` gets them: that is `data`, or in a recording the constant that stands for it. */
export function jobToSet(core: SetParts, data: LogicalData, target: LogicalData, values: ElementArray): Job {
  const { whole } = target;
  if (target.pieces[0] !== whole || whole.adoptedPlace === host) {
    checkFit(core, data);
    return jobToSetInPlace(core, target, values);
  }
  const block = data.bytes === 0 ? undefined : takeHostBlock(core, data);
  if (block) addon.copyIn(block.address, values);
  return jobToUpdate(whole, () => {
    core.residency.replace(whole, block);
    core.tracer?.replaced(whole);
  });
}

/** A large `set` is flushed at once, so that backpressure sees the uploads before a whole window of them takes memory. */
export function isLargeSet({ memory }: SetParts, { bytes }: LogicalData): boolean {
  return bytes >= Math.min(LARGE_BYTES, LARGE_SHARE * memory.limits.onHost);
}

function checkFit({ residency }: SetParts, data: LogicalData): void {
  residency.checkFit(`The set() of ${data}`, [new DataAccess(data, 'write')], host);
}

/** `set` is synchronous and cannot wait for memory. It only plans the earlier closes, and evicts what needs no waiting. */
function takeHostBlock(core: SetParts, data: LogicalData): Block {
  const { memory, planner, sequencer } = core;
  const pool = memory.poolAt(host);
  const { bytes } = data;
  for (let attempts = 1; ; attempts++) {
    try {
      return pool.take(bytes);
    } catch (error) {
      if (!(error instanceof AllocationFailure)) throw explained(`Cannot set ${data}`, error);
      checkFit(core, data);
      const isEnough = () => pool.unusedBytes >= attempts * bytes;
      if (attempts === 1) sequencer.pollAndFlush();
      else if (memory.isInAllocator || planner.evictor.evictUntil(isEnough, pool, []) !== true)
        throw explained(`Cannot set ${data}`, error.toError());
    }
  }
}

/** Adopted host memory and data with several pieces keep their block. So the job keeps the values until that block's users are over. */
function jobToSetInPlace(core: SetParts, data: LogicalData, values: ElementArray): Job {
  const { planner, residency } = core;
  const contents = new Uint8Array(values.buffer, values.byteOffset, values.byteLength).slice();
  const action: Action = {
    scope: data.scope,
    plan(job) {
      if (tryToUpload(core, job, data, contents)) return PLANNED;
      const { accesses } = job;
      const gets = pendingGetsOf(accesses, host);
      if (gets) return new RetryAfter(gets);
      const needs = planner.acquire(accesses, host, forData);
      if (needs.size > 0) return new RetryAfter(needs.completion());
      if (data.bytes > 0) addon.copyIn(addressFor(new DataAccess(data, 'write'), host), contents);
      for (const access of accesses) access.coherence.commitWrite(instanceFor(access, host));
      return PLANNED;
    },
    describe: () => `The set() of ${data}`,
  };
  const job = jobToWrite(action, [data]);
  residency.queueBytes(job, data.bytes);
  return job;
}

/**
 * Sends a small `set` of bytes that are valid on a device straight there, in stream order. Waiting here for their readers would
 * block every later task, and no pieces merge while tasks are blocked. Returns false if the host's block must be written instead.
 */
function tryToUpload(core: SetParts, job: Job, data: LogicalData, contents: Uint8Array): boolean {
  const { memory, planner, transfers } = core;
  const { accesses } = job;
  const [first] = accesses;
  if (data.adoptedPlace || data.bytes === 0 || isLargeSet(core, data)) return false;
  if (!first?.coherence.instances.some((each) => each?.isValid && each.place.kind === 'device')) return false;
  const tenant = transfers.tenantNear(first.data, undefined);
  const { dataPlace } = tenant;
  if (!accesses.every((access) => instanceFor(access, dataPlace)?.isValid)) return false;

  let block: Block | undefined;
  try {
    block = memory.poolAt(host).take(data.bytes);
    addon.copyIn(block.address, contents);
    const needs = planner.acquire(accesses, dataPlace, { tenant, priority: undefined });
    job.endsAt = transfers.upload(block, data, tenant, needs);
    planner.commit(accesses, tenant, job.endsAt);
    return true;
  } catch (error) {
    if (error instanceof AllocationFailure) return false;
    throw error;
  } finally {
    block?.release();
  }
}
