// Which segments to remember, and which to forget.

import type { Payback } from './build-cost-model.js';
import type { Pattern } from './pattern.js';
import type { Segment } from './segmenter.js';

/** In nodes. The driver keeps some 3 KiB of device memory for each. */
const CAPACITY = 32_768;
/** So that tiny graphs cannot be too many. */
const LEAST_NODES = 16;
const MOST_CANDIDATES = 4096;

interface Candidate {
  readonly firstSeen: number;
  sightings: number;
}

interface Entry {
  readonly pattern: Pattern;
  readonly charge: number;
  lastSeen: number;
}

/** Counts the sightings of each hash, and keeps the patterns of those that are seen often. */
export class PatternCache {
  readonly #payback: Payback;
  readonly #create: (segment: Segment, sightings: number) => Pattern;
  /** The oldest first. */
  readonly #candidates = new Map<number, Candidate>();
  readonly #entries = new Map<number, Entry>();
  #charged = 0;
  #now = 0;

  constructor(payback: Payback, create: (segment: Segment, sightings: number) => Pattern) {
    this.#payback = payback;
    this.#create = create;
  }

  sight(segment: Segment): Pattern | undefined {
    this.#now++;
    const entry = this.#entries.get(segment.hash);
    if (!entry?.pattern.matches(segment)) return this.#count(segment);
    entry.lastSeen = this.#now;
    return entry.pattern;
  }

  #count(segment: Segment): Pattern | undefined {
    const { hash, jobs } = segment;
    const candidate = this.#candidates.get(hash) ?? this.#addCandidate(hash);
    if (!this.#payback.isDue(jobs.length, ++candidate.sightings)) return undefined;

    this.#candidates.delete(hash);
    const pattern = this.#create(segment, candidate.sightings);
    const charge = chargeOf(pattern);
    if (!this.#makeRoom(hash, charge, candidate.firstSeen)) return undefined;
    this.#entries.set(hash, { pattern, charge, lastSeen: this.#now });
    this.#charged += charge;
    return pattern;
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

/** All the nodes that it may come to have. A part of one launch gets no graph. */
function chargeOf({ parts }: Pattern): number {
  let nodes = 0;
  for (const {
    positions: { length },
    mostGraphs,
  } of parts) {
    nodes += length > 1 ? mostGraphs * Math.max(length, LEAST_NODES) : 1;
  }
  return nodes;
}
