// Finds where to cut a stream of jobs, so that the pieces of a loop come out the same in every round.
//
// Nothing here looks for a period. Each position gets a rank from the jobs just before it, and a cut falls at the
// lowest rank within reach. Ranks repeat when the jobs do, so the cuts soon fall into step with any loop.
import type { DataAccess, DataState } from '../../core/data/logical-data.js';
import type { Job } from '../../core/job.js';
import { mixIn } from '../../support/hash.js';

/** In jobs. Shorter graphs cost more for each node to launch, and longer ones stall the driver while they build. */
const SHORTEST = 512;
const LONGEST = 1024;

/** In codes. For a rank, a use of the data longer ago than this counts as none. */
const NEAR = 256;

/** In jobs. What was seen so recently is an inner loop, whose positions all look alike, and a poor place to cut. */
const RECENT = 256;
const RECENT_SLOTS = 4096;
const REPEATS = 1 << 29;

const READS = 1;
const WRITES = 2;
const MODE = READS | WRITES;

/** Jobs that were cut off together. */
export interface Segment {
  readonly jobs: readonly Job[];
  /**
   * Their structure. Each job has a code for its fingerprint, then one for each access: its mode, and how many
   * codes back the same data was last used. So scalars and the identity of data do not show, but every edge does.
   */
  readonly codes: Int32Array;
  readonly hash: number;
}

/** The jobs that are gathered and not yet cut off. */
export class Stretch {
  jobs: Job[] = [];

  #codes = new Int32Array(8 * LONGEST);
  #codeCount = 0;
  /** All codes are numbered, from 1. This is the number of the first one here. */
  #firstCode = 1;
  readonly #starts = new Int32Array(LONGEST + 1);
  readonly #ranks = new Int32Array(LONGEST + 1);
  /** The latest use of data that another stretch reads too. For all other data, that is kept in the data itself. */
  readonly #sharedReads = new Map<DataState, number>();

  /** A hash of the latest 32 jobs, since each step shifts the oldest out. */
  #context = 0;
  #clock = 0;
  readonly #recentContexts = new Int32Array(RECENT_SLOTS);
  readonly #recentTimes = new Int32Array(RECENT_SLOTS);

  get isFull(): boolean {
    return this.jobs.length > LONGEST;
  }

  conflictsWith({ accesses }: Job): boolean {
    return accesses.some(({ data, writes }) => {
      if (data.gatheredIn !== this) return writes && this.#sharedReads.has(data);
      return (writes ? data.lastGathered : data.lastGatheredWrite) >= this.#firstCode;
    });
  }

  /** The job must conflict with no other stretch. */
  add(job: Job): void {
    const fingerprint = job.action.fingerprint ?? 0;
    const { accesses } = job;
    const index = this.jobs.push(job) - 1;
    let count = this.#codeCount;
    if (count + accesses.length >= this.#codes.length) this.#grow(count + accesses.length);
    const codes = this.#codes;
    const firstCode = this.#firstCode;

    this.#starts[index] = count;
    codes[count++] = fingerprint << 2;
    let hash = fingerprint;
    for (let i = 0; i < accesses.length; i++) {
      const { data, reads, writes } = accesses[i] as DataAccess;
      const number = firstCode + count;
      const distance =
        number - (data.gatheredIn === this ? noteUse(data, number) : this.#noteNewUse(data, number));
      const mode = (reads ? READS : 0) | (writes ? WRITES : 0);
      if (writes) data.lastGatheredWrite = number;
      codes[count] = distance <= count ? (distance << 2) | mode : mode;
      hash = mixIn(hash, distance < NEAR ? (distance << 2) | mode : mode);
      count++;
    }
    this.#codeCount = count;
    this.#ranks[index] = this.#rankAfter(hash);
  }

  /** `noteUse`, for data whose fields another stretch has had, or has. */
  #noteNewUse(data: DataState, number: number): number {
    const previous = this.#sharedReads.get(data) ?? 0;
    const other = data.gatheredIn as Stretch | undefined;
    if (other && data.lastGathered >= other.#firstCode) {
      this.#sharedReads.set(data, number);
    } else {
      this.#sharedReads.delete(data);
      data.gatheredIn = this;
      data.lastGathered = number;
      data.lastGatheredWrite = 0;
    }
    return previous;
  }

  #rankAfter(hash: number): number {
    const context = ((this.#context << 1) + hash) | 0;
    const now = (this.#clock + 1) | 0;
    const rank = mixIn(0, context) & (REPEATS - 1);
    const slot = rank % RECENT_SLOTS;
    const repeats =
      this.#recentContexts[slot] === context && (now - (this.#recentTimes[slot] as number)) >>> 0 <= RECENT;
    this.#context = this.#recentContexts[slot] = context;
    this.#clock = this.#recentTimes[slot] = now;
    return repeats ? rank | REPEATS : rank;
  }

  #grow(count: number): void {
    const larger = new Int32Array(2 * count);
    larger.set(this.#codes);
    this.#codes = larger;
  }

  /** For a full stretch. Of equal ranks it prefers one where the data repeats too, so that no node needs a patch. */
  bestLength(): number {
    const ranks = this.#ranks;
    const dataAt = (index: number) => this.jobs[index]?.accesses[0]?.data;
    const first = dataAt(0);
    let best = SHORTEST;
    for (let index = SHORTEST + 1; index <= LONGEST; index++) {
      const difference = (ranks[index] as number) - (ranks[best] as number);
      if (difference < 0 || (difference === 0 && dataAt(best) !== first && dataAt(index) === first))
        best = index;
    }
    return best;
  }

  /** Removes the first jobs. */
  drop(length: number): Job[] {
    const { jobs } = this;
    const count = this.#codesOf(length);
    this.jobs = jobs.splice(length);
    if (this.jobs.length > 0) this.#shift(length, count);
    this.#codeCount -= count;
    this.#firstCode += count;
    for (const [data, number] of this.#sharedReads) {
      if (number < this.#firstCode) this.#sharedReads.delete(data);
    }
    return jobs;
  }

  #shift(length: number, count: number): void {
    const starts = this.#starts;
    this.#codes.copyWithin(0, count, this.#codeCount);
    this.#ranks.copyWithin(0, length, length + this.jobs.length);
    for (let i = 0; i < this.jobs.length; i++) starts[i] = (starts[length + i] as number) - count;
  }

  /** `drop`, with the jobs' structure. */
  cut(length: number): Segment {
    const codes = this.#codes.slice(0, this.#codesOf(length));
    let hash = 0;
    for (let i = 0; i < codes.length; i++) {
      let code = codes[i] as number;
      if ((code & MODE) !== 0 && code >> 2 > i) codes[i] = code &= MODE;
      hash = mixIn(hash, code);
    }
    return { jobs: this.drop(length), codes, hash };
  }

  #codesOf(length: number): number {
    return length < this.jobs.length ? (this.#starts[length] as number) : this.#codeCount;
  }
}

/** Returns the number of the use before. */
function noteUse(data: DataState, number: number): number {
  const previous = data.lastGathered;
  data.lastGathered = number;
  return previous;
}
