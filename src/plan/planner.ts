import { DataPlace } from '../../places/data-place.js';
import { Copy, type DataAccess, type DataState } from '../data/state.js';
import type { Mark } from '../issue/mark.js';
import { MarkSet } from '../issue/mark-set.js';
import type { Site } from '../issue/station.js';
import type { Track } from '../issue/track.js';
import type { Block } from '../memory/block.js';
import type { Memory } from '../memory/memory.js';
import type { Job } from '../order/job.js';
import { collectNeeds, commitWrite, copyFor, fenceOff } from './coherence.js';
import { chooseTrack } from './stream-choice.js';
import { pinFor, type Requester, type Transfers } from './transfers.js';

export interface GpuRequester extends Requester {
  readonly site: Site;
}

/** Gives a job whose turn has come its memory, its inputs and its stream. */
export class Planner {
  readonly #memory: Memory;
  readonly #transfers: Transfers;
  readonly #needs = new MarkSet();

  constructor(memory: Memory, transfers: Transfers) {
    this.#memory = memory;
    this.#transfers = transfers;
  }

  /**
   * Gets every access its copy, and every read its contents. Returns what the job must wait for, in a set that
   * lasts until the next call.
   */
  acquire(accesses: readonly DataAccess[], usual: DataPlace, requester: Requester): MarkSet {
    if (!this.#collect(accesses, usual)) {
      this.reserve(accesses, usual, requester);
      this.#refresh(accesses, usual, requester);
      this.#collect(accesses, usual);
    }
    return this.#needs;
  }

  /** Returns whether every access has a valid copy. */
  #collect(accesses: readonly DataAccess[], usual: DataPlace): boolean {
    const needs = this.#needs;
    needs.clear();
    let isInPlace = true;
    for (let i = 0; i < accesses.length; i++) {
      const access = accesses[i] as DataAccess;
      const copy = copyFor(access, usual);
      if (copy === undefined ? access.data.bytes > 0 : !copy.isValid) isInPlace = false;
      collectNeeds(needs, access, copy);
    }
    return isInPlace;
  }

  /** `acquire`, and a track on which the next operation may use the data. `commit` must follow. */
  begin(job: Job, requester: GpuRequester): Track {
    const { site } = requester;
    const needs = this.acquire(job.accesses, site.dataPlace, requester);
    const track = chooseTrack(site.compute, needs);
    track.waitFor(needs);
    if (job.namesDataPlace) this.#pinAll(job.accesses, site, track);
    return track;
  }

  #pinAll(accesses: readonly DataAccess[], site: Site, track: Track): void {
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
  adopt(data: DataState, block: Block | undefined): void {
    const host = DataPlace.host();
    this.#drop(data, host);
    for (const stale of data.copies) {
      if (stale) fenceOff(stale.block, data);
    }
    data.copies[host.index] = block && new Copy(block, true);
    commitWrite(data, data.copies[host.index], undefined, undefined);
  }

  free(data: DataState): void {
    for (const copy of data.copies) {
      if (copy) this.#drop(data, copy.place);
    }
    commitWrite(data, undefined, undefined, undefined);
  }

  /** All the missing blocks, or none. */
  reserve(accesses: readonly DataAccess[], usual: DataPlace, { site }: Requester): void {
    const reserved: [DataState, DataPlace][] = [];
    try {
      for (const access of accesses) {
        const { data, at = usual } = access;
        const copy = data.copies[at.index];
        // A stale block that a `get` has yet to read is left to it.
        if (copy && !copy.isValid && copy.block.borrowers > 0) this.#drop(data, at);
        if (data.bytes === 0 || data.copies[at.index]) continue;

        const user = site ?? (at.kind === 'managed' ? this.#transfers.siteNear(data, 0) : undefined);
        const block = this.#memory.take(at, data.bytes, user?.station);
        data.copies[at.index] = new Copy(block, false);
        reserved.push([data, at]);
      }
    } catch (error) {
      for (const [data, at] of reserved) this.#drop(data, at);
      throw error;
    }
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

  #drop(data: DataState, at: DataPlace): void {
    const copy: Copy | undefined = data.copies[at.index];
    if (!copy) return;
    data.copies[at.index] = undefined;
    fenceOff(copy.block, data);
    copy.block.release();
  }
}
