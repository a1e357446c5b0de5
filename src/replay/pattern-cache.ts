// Which segments to remember, and which to forget.
import type { Pattern } from './pattern.js';
import type { Payback } from './payback.js';
import type { Segment } from './stretch.js';

/** In jobs. The driver keeps some 3 KiB of device memory for each node. */
const CAPACITY = 32_768;
/** So that tiny graphs cannot be too many. */
const LEAST_CHARGE = 32;
const MOST_CANDIDATES = 4096;

interface Candidate {
  readonly firstSeen: number;
  sightings: number;
}

export interface Entry {
  readonly pattern: Pattern;
  readonly charge: number;
  lastSeen: number;
  sightings: number;
}

/** Counts the sightings of each hash, and keeps the patterns of those that are seen often. */
export class PatternCache {
  readonly #payback: Payback;
  readonly #create: (segment: Segment) => Pattern;
  /** The oldest first. */
  readonly #candidates = new Map<number, Candidate>();
  readonly #entries = new Map<number, Entry>();
  #charged = 0;
  #now = 0;

  constructor(payback: Payback, create: (segment: Segment) => Pattern) {
    this.#payback = payback;
    this.#create = create;
  }

  sight(segment: Segment): Entry | undefined {
    this.#now++;
    const entry = this.#entries.get(segment.hash);
    if (!entry?.pattern.matches(segment)) return this.#count(segment);
    entry.lastSeen = this.#now;
    entry.sightings++;
    return entry;
  }

  #count(segment: Segment): Entry | undefined {
    const { hash, jobs } = segment;
    const candidate = this.#candidates.get(hash) ?? this.#addCandidate(hash);
    if (!this.#payback.isDue(jobs.length, ++candidate.sightings)) return undefined;

    this.#candidates.delete(hash);
    const charge = Math.max(jobs.length, LEAST_CHARGE);
    if (!this.#makeRoom(hash, charge, candidate.firstSeen)) return undefined;
    const entry = {
      pattern: this.#create(segment),
      charge,
      lastSeen: this.#now,
      sightings: candidate.sightings,
    };
    this.#entries.set(hash, entry);
    this.#charged += charge;
    return entry;
  }

  #addCandidate(hash: number): Candidate {
    if (this.#candidates.size === MOST_CANDIDATES) {
      for (const oldest of [...this.#candidates.keys()].slice(0, MOST_CANDIDATES / 4))
        this.#candidates.delete(oldest);
    }
    const candidate = { firstSeen: this.#now, sightings: 0 };
    this.#candidates.set(hash, candidate);
    return candidate;
  }

  /**
   * Forgets only what has not been seen in all the time that the newcomer has. Otherwise a loop too long for the
   * cache would build and destroy graphs for ever, and destroying one can wait for the whole device.
   */
  #makeRoom(hash: number, charge: number, since: number): boolean {
    const namesake = this.#entries.get(hash);
    if (namesake && namesake.lastSeen >= since) return false;
    if (namesake) this.#forget(hash, namesake);
    if (this.#charged + charge <= CAPACITY) return true;

    const stale = [...this.#entries].filter(([, { lastSeen }]) => lastSeen < since);
    for (const [key, entry] of stale.sort(([, a], [, b]) => a.lastSeen - b.lastSeen)) {
      this.#forget(key, entry);
      if (this.#charged + charge <= CAPACITY) return true;
    }
    return false;
  }

  #forget(hash: number, { pattern, charge }: Entry): void {
    pattern.close();
    this.#entries.delete(hash);
    this.#charged -= charge;
  }
}
