import { DataPlace } from '../../../places/data-place.js';
import type { Pool } from '../../device/memory/pool.js';
import { leastSizeOf, sizeClassOf } from '../../device/memory/sizes.js';
import type { Stats } from '../../support/stats.js';
import { DataAccess, type LogicalData } from '../data/logical-data.js';
import { type Delay, isDelay } from '../plan-result.js';
import type { Residency } from './residency.js';
import { isDirtyAt, isOnlyValidAt, lastUseOf, rank, type Victim } from './victims.js';

/** Ranking looks at every resident, so one ranking is used until this share of them has been evicted. */
const SHARE_PER_RANKING = 1 / 8;

/** A victim of the wanted size needs no trim, so it is preferred to better victims until those fill this share of the pool. */
const SHARE_WORTH_A_TRIM = 1 / 4;

/** Plans the copies that make the data of these reads valid at the place. It may throw a `Delay`. */
type WriteBack = (reads: readonly DataAccess[], place: DataPlace) => void;

interface Ranking {
  readonly victims: Victim[];
  /** The victims before this index are gone. */
  first: number;
  evictionsLeft: number;
}

/**
 * Takes blocks away from data. An eviction is only planned: the block goes to the cache at once, and its fence has the
 * copy that saves the contents. So evictions and uploads run ahead of the kernels that need them.
 */
export class Evictor {
  /** How many blocks it has evicted, from all pools. */
  evictions = 0;
  readonly #residency: Residency;
  readonly #stats: Stats;
  readonly #writeBack: WriteBack;
  /** By a job's accesses. A job with many may need an eviction for each. */
  readonly #wholesOf = new WeakMap<readonly DataAccess[], Set<LogicalData>>();
  #rankings = new WeakMap<Pool, Ranking>();

  constructor(residency: Residency, stats: Stats, writeBack: WriteBack) {
    this.#residency = residency;
    this.#stats = stats;
    this.#writeBack = writeBack;
  }

  /** Tries to evict a device block that can hold `bytes` as it is. It evicts nothing where a trim would make the room. */
  evictOneOfSize(pool: Pool, bytes: number, headroom: number, spared: readonly DataAccess[]): boolean {
    const sizes = [sizeClassOf(bytes), leastSizeOf(bytes)];
    if (pool.place.kind !== 'device' || pool.unusedBytes + headroom >= leastSizeOf(bytes)) return false;
    const passedByTier: number[] = [];
    for (const victim of this.#victimsIn(pool, spared)) {
      const { tier, instance } = victim;
      const better = passedByTier.slice(0, tier).reduce((sum, each) => sum + each, 0);
      if (better > SHARE_WORTH_A_TRIM * pool.heldBytes) break;
      if (sizes.includes(instance.block.bytes) && this.#tryToEvict(victim) === true) return true;
      passedByTier[tier] = (passedByTier[tier] ?? 0) + instance.block.bytes;
    }
    return false;
  }

  /**
   * Evicts one block, and more until `isEnough`. Returns whether it evicted any. If it could not, because saving a
   * victim's contents has to wait, it returns that `Delay`.
   */
  evictUntil(isEnough: () => boolean, pool: Pool, spared: readonly DataAccess[]): boolean | Delay {
    this.#rankings.delete(pool);
    let hasEvicted = false;
    let delay: Delay | undefined;
    for (const victim of this.#victimsIn(pool, spared)) {
      const { data } = victim;
      if (delay && !data.coherence.instanceAt(spillPlaceOf(data)) && isDirtyAt(data, pool.place)) continue;
      const outcome = this.#tryToEvict(victim);
      if (typeof outcome === 'object') delay ??= outcome;
      hasEvicted ||= outcome === true;
      if (hasEvicted && isEnough()) break;
    }
    return hasEvicted || (delay ?? false);
  }

  /** A ranking may still list data that has been closed since. */
  forgetRankings(): void {
    this.#rankings = new WeakMap();
  }

  /** Whether some resident cannot be saved only because a host task is about to overwrite it. That task will end soon. */
  awaitsHostTask({ place }: Pool): boolean {
    const inUse = [...this.#residency.residentsOf(place)].filter(({ pendingUsers }) => pendingUsers?.first);
    const pieces = inUse.flatMap((whole) => whole.plannedPieces);
    return pieces.some((data) => {
      const spill = data.coherence.instanceAt(spillPlaceOf(data));
      return spill && spill.retains > 0 && !spill.isValid && data.pendingUsers?.first?.hasStarted === false;
    });
  }

  /** The best first. It leaves out those that have been used since they were ranked. */
  *#victimsIn(pool: Pool, spared: readonly DataAccess[]): Generator<Victim> {
    const { place } = pool;
    let ranking = this.#rankings.get(pool);
    if (!ranking || --ranking.evictionsLeft <= 0) {
      const victims = rank(this.#residency.residentsOf(place), place);
      ranking = { victims, first: 0, evictionsLeft: victims.length * SHARE_PER_RANKING };
      this.#rankings.set(pool, ranking);
    }

    const kept = this.#wholesOf.get(spared) ?? new Set(spared.map(({ data }) => data.whole));
    this.#wholesOf.set(spared, kept);
    const { victims } = ranking;
    for (let index = ranking.first; index < victims.length; index++) {
      const victim = victims[index] as Victim;
      const { data, instance } = victim;
      const isGone = data.coherence.instanceAt(place) !== instance;
      if (isGone && index === ranking.first) ranking.first++;
      if (isGone || kept.has(data) || !instance.canEvict) continue;
      if (lastUseOf(data) === victim.lastUse) yield victim;
    }
  }

  #tryToEvict({ data: whole, instance: { place } }: Victim): boolean | Delay {
    const spillPlace = spillPlaceOf(whole);
    const dirty = whole.plannedPieces.filter(
      (piece) => !piece.coherence.findPoison() && isOnlyValidAt(piece, place),
    );
    if (dirty.length > 0) {
      if (spillPlace === place || dirty.some(({ coherence }) => coherence.instanceAt(spillPlace)?.retains))
        return false;
      try {
        this.#writeBack(
          dirty.map((piece) => new DataAccess(piece, 'read', spillPlace)),
          spillPlace,
        );
      } catch (thrown) {
        if (isDelay(thrown)) return thrown;
        throw thrown;
      }
    }
    this.#residency.drop(whole, place);
    this.evictions++;
    if (place.kind !== 'host') this.#stats.evictions++;
    return true;
  }
}

/** Where evicted contents go. */
function spillPlaceOf(data: LogicalData): DataPlace {
  return data.adoptedPlace ?? DataPlace.host();
}
