// Cuts a sequence of jobs into segments, so that a loop gives the same segments in every round.
//
// This is content-defined chunking, and nothing here looks for a period. Each position gets a *rank*, which is a hash of
// the jobs just before it, and a cut falls at the lowest rank within reach. Ranks repeat when the jobs do, so the cuts soon fall into step with any loop.
import type { DataAccess, LogicalData } from '../../core/data/logical-data.js';
import type { Job } from '../../core/job.js';
import { mixIn } from '../../support/hash.js';

/**
 * A segment has up to this many of the program's jobs, and about half as many at least. Shorter graphs cost more for each node to
 * launch, and longer ones stall the driver while they build.
 */
const LONGEST = 1024;

/** A job is encoded as integers, its *codes*. A rank ignores a use of the same data more than this many codes back. */
const NEAR = 256;

/** In jobs. A rank that recurs this soon is in an inner loop. Its rounds all look alike, so it is a poor place to cut. */
const RECENT = 256;
const RECENT_SLOTS = 4096;
/** The bit that puts such a rank above all others. */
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

/** Holds the buffered jobs of one launch sequence until they are cut off. */
export class Segmenter {
  jobs: Job[] = [];

  /** The program's jobs that they stand for. */
  #weight = 0;
  #codes = new Int32Array(8 * LONGEST);
  #codeCount = 0;
  /** Codes are numbered from 1, and the numbers go on across cuts. This is the number of `#codes[0]`. */
  #firstCode = 1;
  /** For each job, the index of its first code, and its rank. */
  readonly #starts = new Int32Array(LONGEST + 1);
  readonly #ranks = new Int32Array(LONGEST + 1);
  /** The latest read of data that another segmenter is reading too. For all other data, the data has that number. */
  readonly #sharedReads = new Map<LogicalData, number>();

  /** A hash of the latest 32 jobs, since each step shifts the oldest out. */
  #context = 0;
  #clock = 0;
  readonly #recentContexts = new Int32Array(RECENT_SLOTS);
  readonly #recentTimes = new Int32Array(RECENT_SLOTS);

  get isFull(): boolean {
    return this.#weight > LONGEST;
  }

  conflictsWith({ accesses }: Job): boolean {
    return accesses.some(({ data, writes }) => {
      if (data.segmenter !== this) return writes && this.#sharedReads.has(data);
      return (writes ? data.lastBufferedUse : data.lastBufferedWrite) >= this.#firstCode;
    });
  }

  /** The job must conflict with no other segmenter's jobs. `fingerprint` is its launch's, or 0 for a close. */
  add(job: Job, fingerprint: number): void {
    const { accesses } = job;
    const index = this.jobs.push(job) - 1;
    this.#weight += weightOf(job);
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
        number - (data.segmenter === this ? noteUse(data, number) : this.#noteNewUse(data, number));
      if (writes) data.lastBufferedWrite = number;
      const mode = (reads ? READS : 0) | (writes ? WRITES : 0);
      codes[count] = distance <= count ? (distance << 2) | mode : mode;
      hash = mixIn(hash, distance < NEAR ? (distance << 2) | mode : mode);
      count++;
    }
    this.#codeCount = count;
    this.#ranks[index] = this.#rankAfter(hash);
  }

  /** `noteUse`, for data that another segmenter saw last. It takes the data's fields over, unless that one still needs them. */
  #noteNewUse(data: LogicalData, number: number): number {
    const previous = this.#sharedReads.get(data) ?? 0;
    const other = data.segmenter as Segmenter | undefined;
    if (other && data.lastBufferedUse >= other.#firstCode) {
      this.#sharedReads.set(data, number);
    } else {
      this.#sharedReads.delete(data);
      data.segmenter = this;
      data.lastBufferedUse = number;
      data.lastBufferedWrite = 0;
    }
    return previous;
  }

  #rankAfter(hash: number): number {
    const context = ((this.#context << 1) + hash) | 0;
    const now = (this.#clock + 1) | 0;
    const rank = mixIn(0, context) & (REPEATS - 1);
    const slot = rank & (RECENT_SLOTS - 1);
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

  /** Where to cut when full. Of equal ranks it prefers one where the data repeats too, so that no node needs a patch. */
  bestLength(): number {
    const ranks = this.#ranks;
    const dataAt = (index: number) => this.jobs[index]?.accesses[0]?.data;
    const first = dataAt(0);
    let best = this.jobs.length >> 1;
    for (let index = best + 1; index < this.jobs.length; index++) {
      const difference = (ranks[index] as number) - (ranks[best] as number);
      if (difference < 0 || (difference === 0 && dataAt(best) !== first && dataAt(index) === first))
        best = index;
    }
    return best;
  }

  /** Removes that many jobs from the front, and returns them. */
  drop(length: number): Job[] {
    const { jobs } = this;
    const count = this.#codesOf(length);
    const hasFused = this.#weight > jobs.length;
    this.jobs = jobs.splice(length);
    this.#weight = hasFused ? this.jobs.reduce((sum, job) => sum + weightOf(job), 0) : this.jobs.length;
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

  /** `drop`, but it gives the jobs' structure too. Uses of data that precede the segment are left out of that. */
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

const weightOf = ({ parts }: Job) => (parts === undefined ? 1 : parts.length);

/** Notes that the code with this number uses the data. Returns the number of the use before, or 0. */
function noteUse(data: LogicalData, number: number): number {
  const previous = data.lastBufferedUse;
  data.lastBufferedUse = number;
  return previous;
}
