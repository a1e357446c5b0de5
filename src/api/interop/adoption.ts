// Logical data in another library's memory.
import { IntervalTree } from '@flatten-js/interval-tree';
import { addon, type Handle } from '../../../native/binding.js';
import { ExecPlaceError } from '../../../native/errors.js';
import type { DataPlace } from '../../../places/data-place.js';
import { checkOptions, invalid } from '../../../places/validation.js';
import type { Core } from '../../core/core.js';
import { checkElement } from '../../core/data/element-types.js';
import { Instance } from '../../core/data/instance.js';
import type { ExternalMemory, LogicalData, ModuleVariable } from '../../core/data/logical-data.js';
import type { Job } from '../../core/job.js';
import { checkStream, type ForeignStream } from '../../core/plan/stream-interop.js';
import { PLANNED } from '../../core/plan-result.js';
import { Block, type BlockOwner, newSlab } from '../../device/memory/block.js';
import type { OwnedResource } from '../../device/streams/place-runtime.js';
import { SyncPointSet } from '../../device/streams/sync-point-set.js';
import type { SyncPoint } from '../../device/streams/timeline.js';
import { jobToWrite } from '../../work/tasks/bookkeeping.js';
import { newData } from '../handles/create.js';
import { DataHandle, type HandleServices } from '../handles/handles.js';
import { type ForeignMemory, locate } from './foreign-memory.js';
import type { ForeignArray } from './interop.js';

interface AdoptionServices extends HandleServices {
  readonly core: HandleServices['core'] & Pick<Core, 'externalWaits' | 'host' | 'interop'>;
}

/** What a binding or a module knows of some memory, beyond what `ForeignArray` says. */
interface NativeDetails {
  /** Like the array's `owner`, but native threads hold it while they use the memory, even if this Worker ends. */
  readonly owner?: Handle;
  /** Whose default stream the array's `stream` may name, if the memory is on no device. */
  readonly device?: number;
  readonly isReadOnly?: boolean;
  readonly variable?: ModuleVariable;
  /** Called once the data is closed and the memory is out of use. */
  readonly onUnused?: () => void;
}

/** The first address and the last. */
type Range = [number, number];

/** What we use of the interval tree. Its own declarations do not resolve as Node.js modules. */
interface RangeIndex<T> {
  readonly values: T[];
  insert(range: Range, value: T): unknown;
  remove(range: Range, value: T): unknown;
  /** The values whose ranges overlap this one. */
  search(range: Range): T[];
  clear(): void;
}

const rangeOf = ({ address, bytes }: ForeignMemory): Range => [address, address + bytes - 1];

const OPTIONS = [
  'pointer',
  'dtype',
  'shape',
  'strides',
  'byteLength',
  'stream',
  'owner',
  'keepOnSkip',
  'name',
];

/**
 * One scheduler's adopted memory. It is a resource of the core, which the lanes keep alive. So the arrays' owners outlive
 * the GPU's work even if the program drops the scheduler.
 */
export class Adoptions implements OwnedResource {
  readonly #services: AdoptionServices;
  /** Those whose data is open or whose memory may still be in use, by their addresses. */
  readonly #all: RangeIndex<Adoption> = new IntervalTree();

  constructor(services: AdoptionServices) {
    this.#services = services;
    services.core.host.resources.add(this);
  }

  adopt(array: ForeignArray, details: NativeDetails = {}): DataHandle {
    const { admission, registry } = this.#services;
    if (typeof array !== 'object' || array === null || !('pointer' in array))
      throw invalid("adopt's argument", '{ pointer, dtype, shape, stream?, owner? }', array);
    checkOptions('adopt', array, OPTIONS);
    admission.checkOpen();
    admission.sink.checkRunsNow('adopt()', 'Call it before the recording');
    const element = checkElement(array.dtype);
    const data = newData(registry, element, array.shape, array);
    const memory = locate(array, data);
    const device = memory?.place.device ?? details.device ?? 0;
    const stream = array.stream === undefined ? undefined : checkStream(array.stream, device);

    if (memory) this.attach(data, memory, details, array.owner, stream);
    return new DataHandle(this.#services, data, element);
  }

  /** Makes the memory an instance of new data, which has its contents as of the stream's work so far. */
  attach(
    data: LogicalData,
    memory: ForeignMemory,
    details: NativeDetails,
    owner?: unknown,
    stream?: ForeignStream,
  ): void {
    const { core, admission } = this.#services;
    const earlier = this.#overlapping(memory);
    const produced = stream && core.interop.pointAfter(stream);
    const adoption = new Adoption(this.#all, data, memory, owner, details);
    data.adopt(adoption);
    this.#all.insert(adoption.range, adoption);
    // Closed adoptions within this range can be forgotten. A later one will wait for this one, which waits for them.
    for (const other of earlier) if (other.liesWithin(adoption)) this.#all.remove(other.range, other);
    admission.sink.submit(this.#jobToAdopt(adoption, produced, earlier));
  }

  /** Copies the contents of all open data back to its memory, as its close would. */
  closeData(): void {
    for (const { data } of this.#all.values) {
      if (!data.isClosed) this.#services.admission.live.close(data);
    }
  }

  async close(): Promise<void> {
    this.#all.clear();
  }

  /** The closed data that may still be using some of this memory. Open data is refused, since nothing would order the two. */
  #overlapping(memory: ForeignMemory): Adoption[] {
    const found = this.#all.search(rangeOf(memory));
    const open = found.find(({ data }) => !data.isClosed);
    if (open)
      throw new ExecPlaceError(
        'BUSY',
        `Cannot adopt memory that overlaps ${open.data}. Use or close that one`,
      );
    return found;
  }

  /** The job counts as the data's first write. That ends once the producer and the memory's earlier users are done. */
  #jobToAdopt(adoption: Adoption, produced: SyncPoint | undefined, earlier: readonly Adoption[]): Job {
    const { externalWaits, interop } = this.#services.core;
    const { data, instance, place } = adoption;
    const plan = () => {
      const needs = new SyncPointSet();
      needs.add(produced);
      needs.addAll(externalWaits);
      for (const other of earlier) needs.addAll(other.instance.block.fence);
      const tenant = place.device === undefined ? undefined : interop.tenantOn(place.device);
      data.coherence.commitWrite(instance, interop.join(needs), tenant?.ref);
      return PLANNED;
    };
    const all = [adoption, ...earlier].map((each) => each.data);
    return jobToWrite({ plan, describe: () => `The adopt() of ${data}` }, all);
  }
}

/** One range of adopted memory. It owns its one block, as a pool owns the others. */
class Adoption implements ExternalMemory, BlockOwner {
  readonly data: LogicalData;
  readonly place: DataPlace;
  readonly instance: Instance;
  readonly isReadOnly: boolean;
  readonly variable: ModuleVariable | undefined;
  readonly range: Range;
  readonly #all: RangeIndex<Adoption>;
  /** The array's `owner`, until the memory is out of use. */
  readonly #kept: unknown[];
  readonly #onUnused: (() => void) | undefined;

  constructor(
    all: RangeIndex<Adoption>,
    data: LogicalData,
    memory: ForeignMemory,
    owner: unknown,
    details: NativeDetails,
  ) {
    const { address, bytes, place, isPageable } = memory;
    const slab = newSlab(addon.borrowMemory(address, details.owner), bytes, isPageable);
    this.data = data;
    this.place = place;
    this.instance = new Instance(new Block(this, slab, address, bytes), true);
    this.isReadOnly = details.isReadOnly ?? false;
    this.variable = details.variable;
    this.#onUnused = details.onUnused;
    this.range = rangeOf(memory);
    this.#all = all;
    this.#kept = [owner];
  }

  liesWithin({ range: [first, last] }: Adoption): boolean {
    return this.range[0] >= first && this.range[1] <= last;
  }

  onClosed(): void {
    this.instance.block.fence.completion().then(() => this.#all.remove(this.range, this));
  }

  recycle({ fence, slab }: Block): void {
    fence.completion().then(() => {
      addon.drop([slab.info.handle]);
      this.#kept.length = 0;
      this.#onUnused?.();
    });
  }
}
