// Which tasks are taken to last equally long.
import type { DataAccess } from '../../core/data/logical-data.js';
import type { GpuLaunch } from '../tasks/gpu-actions.js';
import { Times } from './perf-model.js';

/** A server may put a request's id in each name. */
const MOST_KINDS = 1024;

/** Two classes to each doubling. */
const classOf = (amount: number) => Math.round(2 * Math.log2(amount + 1));

export function kindOfLaunch({ code, geometry }: GpuLaunch): string {
  const { gridX, gridY, gridZ, blockX, blockY, blockZ } = geometry;
  return `${code.id} ${classOf(gridX * gridY * gridZ)} ${blockX * blockY * blockZ}`;
}

/** A function's source, since a closure is a new one for each task. Any other body shows its function's name. */
export function kindOfBody(body: unknown): string {
  return typeof body === 'function' ? Function.prototype.toString.call(body) : String(body);
}

/** The times of the kinds that were submitted last. */
export class Kinds {
  readonly #times = new Map<string, Times>();

  timesOf(kind: string, name: string | undefined, accesses: readonly DataAccess[]): Times {
    const bytes = accesses.reduce((sum, { data }) => sum + data.bytes, 0);
    const key = `${classOf(bytes)} ${kind} ${name ?? ''}`;
    const times = this.#times.get(key) ?? new Times();
    this.#times.delete(key);
    this.#times.set(key, times);
    if (this.#times.size > MOST_KINDS) this.#times.delete(this.#times.keys().next().value as string);
    return times;
  }
}
