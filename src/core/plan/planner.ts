import { DataPlace } from '../../../places/data-place.js';
import { Shortage } from '../../device/memory/allocation-failure.js';
import type { Block } from '../../device/memory/block.js';
import type { Pool } from '../../device/memory/pool.js';
import type { Memory } from '../../device/memory/pools.js';
import type { Mark } from '../../device/streams/mark.js';
import type { Site, Station } from '../../device/streams/place-runtime.js';
import { MarkSet } from '../../device/streams/sync-point-set.js';
import type { Track } from '../../device/streams/timeline.js';
import type { Stats } from '../../support/stats.js';
import {
  collectNeeds,
  commitWrite,
  copyFor,
  fenceOff,
  passOnOrigin,
  wholeCopyFor,
} from '../data/coherence.js';
import { Copy, type DataAccess, type DataState } from '../data/logical-data.js';
import type { Job } from '../job.js';
import { Postponement } from '../plan-result.js';
import { Evictor } from './evictor.js';
import { plannedPiecesOf, sliceFor } from './splits.js';
import { chooseTrack } from './stream-choice.js';
import { pinFor, type Requester, type Transfers } from './transfers.js';

export interface GpuRequester extends Requester {
  readonly site: Site;
}

/** Gives a job whose turn has come its memory, its inputs and its stream. */
export class Planner {
  readonly evictor: Evictor;
  readonly #floor: MarkSet;
  readonly #memory: Memory;
  readonly #transfers: Transfers;
  readonly #needs = new MarkSet();

  constructor(memory: Memory, transfers: Transfers, floor: MarkSet, stats: Stats) {
    this.evictor = new Evictor(this, stats);
    this.#floor = floor;
    this.#memory = memory;
    this.#transfers = transfers;
  }

  /**
   * Gets every access its copy, and every read its contents. Returns what the job must wait for, in a set that
   * lasts until the next call.
   */
  acquire(accesses: readonly DataAccess[], usual: DataPlace, requester: Requester): MarkSet {
    if (!this.#collect(this.#needs, accesses, usual)) {
      this.reserve(accesses, usual, requester);
      this.#refresh(accesses, usual, requester);
      this.#collect(this.#needs, accesses, usual);
    }
    return this.#needs;
  }

  /** What accesses that are acquired would wait for by themselves. It leaves the set that `acquire` gave as it is. */
  needsOf(accesses: readonly DataAccess[], usual: DataPlace): MarkSet {
    const needs = new MarkSet();
    this.#collect(needs, accesses, usual);
    return needs;
  }

  /** Fills `needs` anew, from the floor up. Returns whether every access has a valid copy. */
  #collect(needs: MarkSet, accesses: readonly DataAccess[], usual: DataPlace): boolean {
    needs.clear();
    if (this.#floor.size > 0) this.#standOnFloor(needs);
    let isInPlace = true;
    for (let i = 0; i < accesses.length; i++) {
      const access = accesses[i] as DataAccess;
      const copy = copyFor(access, usual);
      if (copy === undefined ? access.data.bytes > 0 : !copy.isValid) isInPlace = false;
      collectNeeds(needs, access, copy);
    }
    return isInPlace;
  }

  #standOnFloor(empty: MarkSet): void {
    empty.addAll(this.#floor);
    if (empty.size === 0) this.#floor.clear();
  }

  /** `acquire`, and a track on which the next operation may use the data. `commit` must follow. */
  begin(job: Job, requester: GpuRequester): Track {
    const { site } = requester;
    const needs = this.acquire(job.accesses, site.dataPlace, requester);
    const track = chooseTrack(site.compute, needs);
    track.waitFor(needs);
    if (job.namesDataPlace) this.#pinHostBlocks(job.accesses, site, track);
    return track;
  }

  #pinHostBlocks(accesses: readonly DataAccess[], site: Site, track: Track): void {
    for (const access of accesses) {
      const copy = copyFor(access, site.dataPlace);
      if (copy) pinFor(track, copy.block, site.station.place.device);
    }
  }

  commit(accesses: readonly DataAccess[], site: Site, mark: Mark): void {
    for (let i = 0; i < accesses.length; i++) {
      const access = accesses[i] as DataAccess;
      if (access.writes) commitWrite(access.data, copyFor(access, site.dataPlace), mark, site);
      else access.data.readers.add(mark);
    }
  }

  /** Makes a filled host block the data's contents. It waits for nothing: the old users keep the old blocks. */
  replace(data: DataState, block: Block | undefined): void {
    const host = DataPlace.host();
    this.drop(data, host);
    for (const stale of data.copies) {
      if (stale) fenceOff(stale.block, data);
    }
    if (block) this.#settle(data, new Copy(block, true));
    commitWrite(data, data.copies[host.index], undefined, undefined);
  }

  free(whole: DataState): void {
    for (const copy of whole.copies) {
      if (copy) this.drop(whole, copy.place);
    }
    for (const piece of plannedPiecesOf(whole)) commitWrite(piece, undefined, undefined, undefined);
  }

  /** All the missing blocks, or none. */
  reserve(accesses: readonly DataAccess[], usual: DataPlace, { site }: Requester): void {
    const reserved: [DataState, DataPlace][] = [];
    try {
      for (const access of accesses) {
        const { data, at = usual } = access;
        const copy = data.copies[at.index];
        if (copy && !copy.isValid && copy.block.borrowers > 0) this.#leaveToGets(data, copy);
        if (data.bytes === 0 || data.copies[at.index]) continue;

        const user = site ?? (at.kind === 'managed' ? this.#transfers.siteNear(data, 0) : undefined);
        const { whole } = data;
        const block = this.#take(this.#memory.poolAt(at), whole.bytes, user?.station, accesses);
        this.#settle(whole, new Copy(block, false));
        reserved.push([whole, at]);
      }
    } catch (error) {
      for (const [data, at] of reserved) this.drop(data, at);
      if (error instanceof Shortage) error.describeNeed(accesses, usual);
      throw error;
    }
  }

  #take(pool: Pool, bytes: number, station: Station | undefined, spared: readonly DataAccess[]): Block {
    const { isMakingRoom } = this.#memory;
    try {
      return this.#memory.takeInTurn(pool, bytes, station);
    } catch (error) {
      if (!(isMakingRoom && error instanceof Shortage && this.evictor.evictLike(error, bytes, spared)))
        throw error;
      return pool.take(bytes, station);
    }
  }

  #settle(whole: DataState, copy: Copy): void {
    whole.copies[copy.place.index] = copy;
    this.#memory.poolAt(copy.place).residents.add(whole);
    for (const piece of whole.tiling?.planned ?? []) {
      if (piece !== whole) sliceFor(piece, copy);
    }
  }

  /**
   * Keeps the accesses' copies where they are until the result is called. A task that lacks memory waits for a brief
   * pin to end, which must therefore happen by itself.
   */
  pin(accesses: readonly DataAccess[], usual: DataPlace, duration: 'brief' | 'open'): () => void {
    const copies = accesses.map((access) => copyFor(access, usual));
    // It is the whole that is evicted, and a piece may be cut while it is read.
    const wholes = accesses.flatMap((access) =>
      access.data === access.data.whole ? [] : (wholeCopyFor(access, usual) ?? []),
    );
    const count = (change: number) => {
      for (const copy of wholes) copy.pins += change;
      for (const copy of copies) {
        if (copy === undefined) continue;
        copy.pins += change;
        if (duration === 'brief') this.#memory.poolAt(copy.place).briefPins += change;
      }
    };
    count(1);
    return () => count(-1);
  }

  /** For a stale block that a `get` has yet to read. Adopted and tiled memory cannot be exchanged, so there the job waits. */
  #leaveToGets(data: DataState, { block, place }: Copy): void {
    if (block === data.home?.block || data !== data.whole)
      throw new Postponement(block.pendingReads() as Promise<void>);
    this.drop(data, place);
  }

  #refresh(accesses: readonly DataAccess[], usual: DataPlace, requester: Requester): void {
    for (const access of accesses) {
      const { data } = access;
      const copy = copyFor(access, usual);
      if (!access.reads || !copy || copy.isValid) continue;
      copy.arrival = this.#transfers.bringIn(data, 0, data.bytes, copy.block, requester, access.writes);
      copy.isValid = true;
      data.isShared = true;
    }
  }

  /** Gives the copy's block back. The caller sees to it that no contents are lost. */
  drop(whole: DataState, at: DataPlace): void {
    if (!whole.copies[at.index]) return;
    const block = takeCopy(whole, at);
    for (const piece of whole.tiling?.planned ?? []) {
      if (piece !== whole) block.fence.addAll(takeCopy(piece, at).fence);
    }
    if (block !== whole.home?.block) this.#memory.poolAt(at).residents.delete(whole);
    block.release();
  }
}

/** Returns its block, fenced off. */
function takeCopy(data: DataState, at: DataPlace): Block {
  const copy = data.copies[at.index] as Copy;
  data.copies[at.index] = undefined;
  passOnOrigin(data, copy);
  fenceOff(copy.block, data);
  return copy.block;
}
