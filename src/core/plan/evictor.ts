import { DataPlace } from '../../../places/data-place.js';
import { Shortage } from '../../device/memory/allocation-failure.js';
import type { Pool } from '../../device/memory/pool.js';
import { leastSizeOf, sizeClassOf } from '../../device/memory/sizes.js';
import type { Stats } from '../../support/stats.js';
import { poisonOf } from '../data/coherence.js';
import { type Copy, DataAccess, type DataState } from '../data/logical-data.js';
import { Postponement } from '../plan-result.js';
import type { Planner } from './planner.js';
import { plannedPiecesOf } from './splits.js';
import { forData } from './transfers.js';
import { isOnlyCopy, lastUseOf, mustStay, rank, type Victim } from './victims.js';

/** Ranking takes a look at every resident, so one ranking serves until this share of them has gone. */
const SHARE_PER_RANKING = 1 / 8;

/** A victim of the wanted size needs no trim, so it is preferred to better ones unless they are this share of the pool. */
const SHARE_WORTH_A_TRIM = 1 / 4;

interface Ranking {
  readonly victims: Victim[];
  /** Those before it are gone. */
  first: number;
  evictionsLeft: number;
}

/**
 * Takes blocks away from data. That is planning like any other: the block goes to the cache at once, with the copy
 * that saves its contents in its fence. So evictions and uploads run ahead of the kernels that need them.
 */
export class Evictor {
  /** From all pools. */
  evictions = 0;
  readonly #planner: Planner;
  readonly #stats: Stats;
  readonly #rankings = new WeakMap<Pool, Ranking>();

  constructor(planner: Planner, stats: Stats) {
    this.#planner = planner;
    this.#stats = stats;
  }

  /** Tries to leave a block for that many bytes in the pool's cache. */
  evictLike({ pool, headroom }: Shortage, bytes: number, spared: readonly DataAccess[]): boolean {
    const sizes = [sizeClassOf(bytes), leastSizeOf(bytes)];
    if (pool.place.kind !== 'device' || pool.unusedBytes + headroom >= leastSizeOf(bytes)) return false;
    const byTier: number[] = [];
    for (const { data, copy, tier } of this.#victimsIn(pool, spared)) {
      const better = byTier.slice(0, tier).reduce((sum, each) => sum + each, 0);
      if (better > SHARE_WORTH_A_TRIM * pool.bytes) break;
      if (sizes.includes(copy.block.bytes) && this.#tryToEvict(data, copy) === true) return true;
      byTier[tier] = (byTier[tier] ?? 0) + copy.block.bytes;
    }
    return false;
  }

  /** Evicts one at least, and returns whether it could. If not, it throws what a dirty victim would have to wait for. */
  evictUntil(isEnough: () => boolean, pool: Pool, spared: readonly DataAccess[]): boolean {
    this.#rankings.delete(pool);
    let hasEvicted = false;
    let hindrance: Shortage | Postponement | undefined;
    for (const { data, copy, isDirty } of this.#victimsIn(pool, spared)) {
      if (hindrance && isDirty && !data.copies[havenOf(data).index]) continue;
      const outcome = this.#tryToEvict(data, copy);
      if (typeof outcome === 'object') hindrance ??= outcome;
      hasEvicted ||= outcome === true;
      if (hasEvicted && isEnough()) break;
    }
    if (hindrance && !hasEvicted) throw hindrance;
    return hasEvicted;
  }

  /** Whether a victim cannot be saved only because a task is about to overwrite it at the host. */
  awaitsHostTask({ residents }: Pool): boolean {
    return [...residents].flatMap(plannedPiecesOf).some((data) => {
      const haven = data.copies[havenOf(data).index];
      return haven && haven.pins > 0 && !haven.isValid && data.heldUsers?.first?.hasStarted === false;
    });
  }

  *#victimsIn(pool: Pool, spared: readonly DataAccess[]): Generator<Victim> {
    let ranking = this.#rankings.get(pool);
    if (!ranking || --ranking.evictionsLeft <= 0) {
      const victims = rank(pool.residents, pool.place);
      ranking = { victims, first: 0, evictionsLeft: victims.length * SHARE_PER_RANKING };
      this.#rankings.set(pool, ranking);
    }

    const kept = new Set(spared.map(({ data }) => data.whole));
    const { victims } = ranking;
    for (let index = ranking.first; index < victims.length; index++) {
      const victim = victims[index] as Victim;
      const { data, copy } = victim;
      const isGone = data.copies[pool.place.index] !== copy;
      if (isGone && index === ranking.first) ranking.first++;
      if (isGone || kept.has(data) || mustStay(victim)) continue;
      if (lastUseOf(data) === victim.lastUse) yield victim;
    }
  }

  #tryToEvict(whole: DataState, copy: Copy): boolean | Shortage | Postponement {
    const haven = havenOf(whole);
    const saving = plannedPiecesOf(whole)
      .map((piece) => new DataAccess(piece, 'read', haven))
      .filter((access) => !poisonOf([access]) && isOnlyCopy(access.data, copy.place));
    if (saving.length > 0) {
      if (haven === copy.place || saving.some(({ data }) => data.copies[haven.index]?.pins)) return false;
      try {
        this.#planner.acquire(saving, haven, forData);
      } catch (error) {
        if (error instanceof Shortage || error instanceof Postponement) return error;
        throw error;
      }
    }
    this.#planner.drop(whole, copy.place);
    this.evictions++;
    if (copy.place.kind !== 'host') this.#stats.evictions++;
    return true;
  }
}

function havenOf({ home }: DataState): DataPlace {
  return home?.block.place ?? DataPlace.host();
}
