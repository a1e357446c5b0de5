// Which tasks are taken to last equally long. Those are of one *kind*, and share a performance model.
import { LRUCache } from 'lru-cache';
import type { DataAccess } from '../../core/data/logical-data.js';
import type { KernelLaunch } from '../../core/launch.js';
import { PerfModel } from './perf-model.js';

/** A bound is needed, since a server may put a request's id into each task's name. */
const MOST_MODELS = 1024;

/** Two size classes to each doubling. */
const classOf = (amount: number) => Math.round(2 * Math.log2(amount + 1));

export function kindOfLaunch({ kernel, geometry }: KernelLaunch): string {
  const { gridX, gridY, gridZ, blockX, blockY, blockZ } = geometry;
  return `${kernel.id} ${classOf(gridX * gridY * gridZ)} ${blockX * blockY * blockZ}`;
}

/** A function goes by its source, since each task may have a new closure. An external body goes by its description. */
export function kindOfBody(body: unknown): string {
  return typeof body === 'function' ? Function.prototype.toString.call(body) : String(body);
}

/** The models of the kinds that were submitted last. */
export class PerfModels {
  #models: LRUCache<string, PerfModel> | undefined;

  modelFor(kind: string, name: string | undefined, accesses: readonly DataAccess[]): PerfModel {
    const bytes = accesses.reduce((sum, { data }) => sum + data.bytes, 0);
    const key = `${classOf(bytes)} ${kind} ${name ?? ''}`;
    // The cache allocates all its slots at once, and most schedulers never need it.
    this.#models ??= new LRUCache({ max: MOST_MODELS, memoMethod: () => new PerfModel() });
    return this.#models.memo(key);
  }
}
