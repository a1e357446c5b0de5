import { ExecPlaceError } from '../../../native/errors.js';
import { DataPlace } from '../../../places/data-place.js';
import type { Block } from '../../device/memory/block.js';
import type { Limits } from '../../device/memory/limits.js';
import { leastSizeOf, sizeClassOf } from '../../device/memory/sizes.js';
import { newCounters } from '../../device/streams/queue-counters.js';
import { instanceFor, wholeInstanceFor } from '../data/accesses.js';
import { Instance } from '../data/instance.js';
import type { DataAccess, LogicalData } from '../data/logical-data.js';
import { sliceFor } from '../data/tiling.js';
import type { Job } from '../job.js';

interface Occupancy {
  readonly residents: Set<LogicalData>;
  briefRetains: number;
}

/** Which data has a block of which pool, and what keeps those blocks from being evicted. */
export class Residency {
  /** Counts the closes of data that are submitted and have not yet freed their memory. */
  readonly pendingCloses = newCounters();
  readonly #limits: Limits;
  readonly #byPlace = new Map<DataPlace, Occupancy>();
  #queuedBytes = 0;

  constructor(limits: Limits) {
    this.#limits = limits;
  }

  /** The wholes that have a block of that place's pool. */
  residentsOf(place: DataPlace): ReadonlySet<LogicalData> {
    return this.#at(place).residents;
  }

  /** How many retains of that place's blocks will end by themselves. A job that lacks memory may wait for those. */
  briefRetainsAt(place: DataPlace): number {
    return this.#at(place).briefRetains;
  }

  /** The host memory that `set`s hold outside the pool, until they can write in place. */
  get queuedBytes(): number {
    return this.#queuedBytes;
  }

  /** Counts these among `queuedBytes` until the job has its outcome. */
  queueBytes(job: Job, bytes: number): void {
    this.#queuedBytes += bytes;
    job.onOutcome(() => {
      this.#queuedBytes -= bytes;
    });
  }

  /** Makes a pool's block an instance of the whole, with a slice for each piece. None of them is valid yet. */
  attach(whole: LogicalData, block: Block): void {
    const { place } = block;
    whole.coherence.attach(new Instance(block));
    this.#at(place).residents.add(whole);
    for (const piece of whole.tiling?.planned ?? []) {
      if (piece === whole) continue;
      const slice = sliceFor(piece, place);
      slice.block.fence.addAll(block.fence);
      piece.coherence.attach(slice);
    }
  }

  /** Releases the whole's block at that place, if it has one. The caller sees to it that no contents are lost. */
  drop(whole: LogicalData, place: DataPlace): void {
    if (!whole.coherence.instanceAt(place)) return;
    const block = whole.coherence.detach(place);
    for (const piece of whole.tiling?.planned ?? []) {
      if (piece !== whole) block.fence.addAll(piece.coherence.detach(place).fence);
    }
    this.#at(place).residents.delete(whole);
    block.release();
  }

  /** Makes a filled host block the data's contents. That waits for nothing, since earlier users keep the old blocks. */
  replace(data: LogicalData, block: Block | undefined): void {
    const host = DataPlace.host();
    this.drop(data, host);
    if (block) this.attach(data, block);
    data.coherence.commitUnorderedWrite(data.coherence.instanceAt(host));
  }

  /** Releases all the blocks of closed data. */
  free(whole: LogicalData): void {
    for (const instance of whole.coherence.instances) {
      if (instance) this.drop(whole, instance.place);
    }
    for (const piece of whole.plannedPieces) piece.coherence.reset();
  }

  /**
   * Keeps the accesses' instances from eviction until the returned function is called. A `'brief'` retain must end by
   * itself, as a body does, and not at the program's wish, as a loan does.
   */
  retain(accesses: readonly DataAccess[], usual: DataPlace, duration: 'brief' | 'open'): () => void {
    const instances = accesses.map((access) => instanceFor(access, usual));
    // Eviction looks at the whole's instance, and a piece may be split while it is being read.
    const wholes = accesses.flatMap((access) =>
      access.data === access.data.whole ? [] : (wholeInstanceFor(access, usual) ?? []),
    );
    const count = (change: number) => {
      for (const instance of wholes) instance.retains += change;
      for (const instance of instances) {
        if (instance === undefined) continue;
        instance.retains += change;
        if (duration === 'brief') this.#at(instance.place).briefRetains += change;
      }
    };
    count(1);
    return () => count(-1);
  }

  /** Keeps a host block's contents, briefly, until a `get` has copied them out and calls `endGet`. */
  beginGet(block: Block): void {
    block.beginGet();
    this.#at(block.place).briefRetains++;
  }

  endGet(block: Block): void {
    block.endGet();
    this.#at(block.place).briefRetains--;
  }

  /** Refuses accesses that would not fit even with all other data evicted. `subject` names what would run. */
  checkFit(subject: string, accesses: readonly DataAccess[], usual: DataPlace): void {
    const byPlace = new Map<DataPlace, Set<LogicalData>>();
    for (const { data, at = usual } of accesses) {
      if (data.bytes > 0 && data.adoptedPlace !== at)
        byPlace.set(at, (byPlace.get(at) ?? new Set()).add(data.whole));
    }
    for (const [place, all] of byPlace) {
      const total = [...all].reduce((sum, { bytes }) => sum + leastSizeOf(bytes), 0);
      const { bytes, reason } = this.#limits.at(place);
      if (total <= bytes) continue;
      const largest = [...all].sort((a, b) => b.bytes - a.bytes).slice(0, 4);
      const sizes = largest.map((data) => `${data.bytes} for ${data}`).join(', ');
      throw new ExecPlaceError(
        'OUT_OF_MEMORY',
        `${subject} can never run: it needs ${total} bytes of ${place} at once (${sizes}` +
          `${all.size > largest.length ? ', …' : ''}), and ${reason}. Split the data, or raise the limit`,
      );
    }
  }

  /** Forgets all data, when the scheduler closes. */
  clear(): void {
    this.#byPlace.clear();
  }

  #at(place: DataPlace): Occupancy {
    let occupancy = this.#byPlace.get(place);
    if (!occupancy) {
      occupancy = { residents: new Set(), briefRetains: 0 };
      this.#byPlace.set(place, occupancy);
    }
    return occupancy;
  }
}

/** How many bytes of new blocks the accesses need at that place. */
export function bytesLackingAt(place: DataPlace, accesses: readonly DataAccess[], usual: DataPlace): number {
  const lacking = accesses.filter(
    ({ data, at = usual }) => at === place && data.bytes > 0 && !data.coherence.instanceAt(place),
  );
  const wholes = new Set(lacking.map(({ data }) => data.whole));
  return [...wholes].reduce((sum, { bytes }) => sum + sizeClassOf(bytes), 0);
}
