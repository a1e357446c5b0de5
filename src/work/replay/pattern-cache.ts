// The policy for which segments to remember, and which to forget.
import { LRUCache } from 'lru-cache';
import type { PlaceRuntime } from '../../device/streams/place-runtime.js';
import type { BuildCostModel } from './build-cost-model.js';
import type { Pattern } from './pattern.js';
import type { Segment } from './segmenter.js';

/** In graph nodes. The driver keeps some 3 KiB of device memory for each. */
const CAPACITY = 32_768;
/** A graph counts as at least this many nodes, so that tiny graphs cannot be too many. */
const LEAST_NODES = 16;
const MOST_CANDIDATES = 4096;

/** A segment that has not been seen often enough to get a pattern. Times are counted in sightings of any segment. */
interface Candidate {
  readonly firstSeen: number;
  sightings: number;
}

interface Entry {
  readonly pattern: Pattern;
  lastSeen: number;
}

/** Counts the sightings of each segment's hash, and keeps patterns for those that are seen often. */
export class PatternCache {
  readonly #costs: BuildCostModel;
  readonly #create: (segment: Segment, sightings: number) => Pattern;
  // Both are bounded by size and not by `max`, which would allocate every slot for every scheduler.
  readonly #candidates = new LRUCache<number, Candidate>({
    maxSize: MOST_CANDIDATES,
    sizeCalculation: () => 1,
  });
  readonly #entries = new LRUCache<number, Entry>({
    maxSize: CAPACITY,
    dispose: ({ pattern }) => pattern.close(),
  });
  readonly #watched = new WeakSet<PlaceRuntime>();
  #now = 0;

  constructor(costs: BuildCostModel, create: (segment: Segment, sightings: number) => Pattern) {
    this.#costs = costs;
    this.#create = create;
  }

  /** Notes a sighting, and gives the segment's pattern if it has one by now. */
  lookUp(segment: Segment): Pattern | undefined {
    this.#now++;
    if (!this.#entries.peek(segment.hash)?.pattern.matches(segment)) return this.#count(segment);
    const entry = this.#entries.get(segment.hash) as Entry;
    entry.lastSeen = this.#now;
    return entry.pattern;
  }

  #count(segment: Segment): Pattern | undefined {
    const { hash, jobs } = segment;
    // A sighting does not renew a candidate, so one that comes too seldom ages out.
    const candidate = this.#candidates.peek(hash) ?? { firstSeen: this.#now, sightings: 0 };
    if (candidate.sightings === 0) this.#candidates.set(hash, candidate);
    if (!this.#costs.isWorthBuilding(jobs.length, ++candidate.sightings)) return undefined;

    this.#candidates.delete(hash);
    const pattern = this.#create(segment, candidate.sightings);
    const size = sizeOf(pattern);
    if (!this.#makeRoom(hash, size, candidate.firstSeen)) return undefined;
    this.#entries.set(hash, { pattern, lastSeen: this.#now }, { size });
    for (const runtime of pattern.placeRuntimes) this.#forgetWith(runtime);
    return pattern;
  }

  /** A pattern would otherwise keep its closed places from being collected. */
  #forgetWith(runtime: PlaceRuntime): void {
    if (this.#watched.has(runtime)) return;
    this.#watched.add(runtime);
    runtime.resources.add({
      close: async () => {
        for (const [hash, { pattern }] of [...this.#entries]) {
          if (pattern.placeRuntimes.has(runtime)) this.#entries.delete(hash);
        }
      },
    });
  }

  /**
   * Evicts only patterns that have not been seen since the new one first was. With plain LRU, a loop that is too long for
   * the cache would build and destroy graphs for ever, and destroying one can wait for the whole device.
   */
  #makeRoom(hash: number, size: number, since: number): boolean {
    const entries = this.#entries;
    const isRecent = (entry: Entry | undefined) => entry !== undefined && entry.lastSeen >= since;
    if (isRecent(entries.peek(hash))) return false;
    entries.delete(hash);
    while (entries.calculatedSize + size > CAPACITY) {
      const [oldest] = entries.rvalues();
      if (oldest === undefined || isRecent(oldest)) return false;
      entries.pop();
    }
    return true;
  }
}

/** All the nodes that the pattern may come to have. A template of one launch gets no graph. */
function sizeOf({ templates }: Pattern): number {
  let nodes = 0;
  for (const { positions, mostGraphs } of templates)
    nodes += positions.length > 1 ? mostGraphs * Math.max(positions.length, LEAST_NODES) : 1;
  // A segment may hold nothing but closes, and the cache takes no size of 0.
  return Math.max(nodes, 1);
}
