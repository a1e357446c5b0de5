// Logical data whose home is another library's memory.
import { addon, type Handle } from '../../../native/binding.js';
import { ExecPlaceError } from '../../../native/errors.js';
import type { DataPlace } from '../../../places/data-place.js';
import { checkOptions, invalid } from '../../../places/validation.js';
import { collectNeeds, commitWrite, copyFor, poisonOf } from '../../core/data/coherence.js';
import { checkElement } from '../../core/data/element-types.js';
import { Copy, DataAccess, type DataState, type Home } from '../../core/data/logical-data.js';
import type { Action, Job } from '../../core/job.js';
import { checkStream } from '../../core/plan/stream-interop.js';
import { forData } from '../../core/plan/transfers.js';
import { Block, newSlab } from '../../device/memory/block.js';
import type { Mark } from '../../device/streams/mark.js';
import { MarkSet } from '../../device/streams/sync-point-set.js';
import { jobToWrite } from '../../work/tasks/bookkeeping.js';
import { newState } from '../handles/create.js';
import { DataHandle } from '../handles/handles.js';
import type { Runtime } from '../runtime.js';
import { type ForeignMemory, locate } from './foreign-memory.js';
import type { ForeignArray } from './interop.js';

const OPTIONS = ['pointer', 'dtype', 'shape', 'strides', 'byteLength', 'stream', 'owner', 'keepOnSkip'];

/** Unlike an owner, the `keeper` is held by whatever native thread uses the memory, even if this Worker ends. */
export function adopt(runtime: Runtime, array: ForeignArray, keeper?: Handle): DataHandle {
  if (typeof array !== 'object' || array === null || !('pointer' in array))
    throw invalid("adopt's argument", '{ pointer, dtype, shape, stream?, owner? }', array);
  checkOptions('adopt', array, OPTIONS);
  runtime.checkOpen();
  runtime.recording?.refuse('adopt()', 'Call it before the recording');
  const element = checkElement(array.dtype);
  const data = newState(runtime, element, array.shape, array);
  const memory = locate(array, data);
  const stream =
    array.stream === undefined ? undefined : checkStream(array.stream, memory?.place.device ?? 0);

  if (memory) {
    const earlier = overlapping(runtime, memory);
    const produced = stream && runtime.border.markAfter(stream);
    new Adoption(runtime, data, memory, array.owner, keeper).begin(produced, earlier);
  }
  return new DataHandle(runtime, data, element);
}

/** The closed data that may still be using some of this memory. Open data is refused: nothing would order the two. */
function overlapping({ homes }: Runtime, { address, bytes }: ForeignMemory): Home[] {
  const found: Home[] = [];
  for (const home of homes) {
    const { block, data } = home;
    if (block.address >= address + bytes || address >= block.address + block.bytes) continue;
    if (!data.isClosed)
      throw new ExecPlaceError('BUSY', `Cannot adopt memory that overlaps ${data}. Use or close that one`);
    found.push(home);
  }
  return found;
}

/** It stands in for the pool of its one block. */
class Adoption implements Home {
  readonly data: DataState;
  readonly block: Block;
  readonly place: DataPlace;
  readonly isPageable: boolean;
  readonly #runtime: Runtime;
  readonly #copy: Copy;
  readonly #kept: unknown[];

  constructor(runtime: Runtime, data: DataState, memory: ForeignMemory, owner: unknown, keeper?: Handle) {
    const { address, bytes } = memory;
    this.data = data;
    this.place = memory.place;
    this.isPageable = memory.isPageable;
    this.block = new Block(this, newSlab(addon.borrowMemory(address, keeper), bytes), address, bytes);
    this.#runtime = runtime;
    this.#copy = new Copy(this.block, true);
    this.#kept = [owner];
  }

  begin(produced: Mark | undefined, earlier: readonly Home[]): void {
    const { data, block, place } = this;
    const { border, floor, homes, sequencer } = this.#runtime;
    data.home = this;
    data.copies[place.index] = this.#copy;
    data.markWritten();
    homes.add(this);
    for (const home of earlier) {
      // Whatever comes to overlap that one overlaps this one too, and follows both.
      const { address, bytes } = home.block;
      if (address >= block.address && address + bytes <= block.address + block.bytes) homes.delete(home);
    }

    const plan = () => {
      const needs = new MarkSet();
      needs.add(produced);
      needs.addAll(floor);
      for (const home of earlier) needs.addAll(home.block.fence);
      const site = place.device === undefined ? undefined : border.siteOn(place.device);
      commitWrite(data, this.#copy, border.join(needs), site);
    };
    sequencer.submit(this.#jobFor('adopt', plan, () => undefined, earlier));
  }

  /** Brings the contents home, unless they are poisoned. */
  jobToClose(): Job {
    const { data, block, place } = this;
    const { border, homes, memory, planner } = this.#runtime;
    const plan = (job: Job) => {
      const reading = job.accesses.map((access) => new DataAccess(access.data, 'read', place));
      planner.acquire(
        reading.filter((access) => !poisonOf([access])),
        place,
        forData,
      );
      // A wait for this job must cover the loans before it, which are not waited for by themselves.
      const users = new MarkSet();
      for (const access of job.accesses) collectNeeds(users, access, copyFor(access, place));
      job.mark = border.join(users);
      planner.free(data);
      block.fence.completion().then(() => homes.delete(this));
    };
    const job = this.#jobFor('close', plan, () => block.pendingReads());
    job.whenDecided(() => memory.pendingCloses--);
    return job;
  }

  /** The block is released, and no view of it can be reached. */
  recycle(): void {
    this.block.fence.completion().then(() => {
      addon.drop([this.block.slab.info.handle]);
      this.#kept.length = 0;
    });
  }

  #jobFor(
    call: string,
    plan: (job: Job) => void,
    obstacle: Action['obstacle'],
    earlier: readonly Home[] = [],
  ): Job {
    const describe = () => `The ${call}() of ${this.data}`;
    const action: Action = { tally: undefined, obstacle, plan: (job) => void plan(job), describe };
    return jobToWrite(
      action,
      [this, ...earlier].map(({ data }) => data),
    );
  }
}
