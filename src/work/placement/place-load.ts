import type { Tenant } from '../../device/streams/place-runtime.js';
import type { PerfModel } from './perf-model.js';
import type { Candidate } from './policy.js';

/** A tenant's load, as the policy sees it. Every set of places that the tenant is in shares this one object. */
export class PlaceLoad implements Candidate {
  static readonly #byTenant = new WeakMap<Tenant, PlaceLoad>();

  readonly tenant: Tenant;
  readonly smCount: number;
  readonly booked = new Map<PerfModel, number>();
  // How many of the booked tasks are on a stream, and how many lack memory.
  planned = 0;
  lackingMemory = 0;
  #tasks = 0;

  private constructor(tenant: Tenant) {
    this.tenant = tenant;
    this.smCount = tenant.place.smCount;
  }

  static at(tenant: Tenant): PlaceLoad {
    const load = PlaceLoad.#byTenant.get(tenant) ?? new PlaceLoad(tenant);
    PlaceLoad.#byTenant.set(tenant, load);
    return load;
  }

  get streams(): number {
    return this.tenant.compute.capacity;
  }

  get otherTasks(): number {
    let tasks = -this.planned;
    for (const timeline of this.tenant.compute.timelines) tasks += timeline.unfinishedTasks;
    return Math.max(tasks, 0);
  }

  get isStalled(): boolean {
    return this.lackingMemory === this.#tasks;
  }

  book(model: PerfModel, change: 1 | -1): void {
    const count = (this.booked.get(model) ?? 0) + change;
    if (count > 0) this.booked.set(model, count);
    else this.booked.delete(model);
    this.#tasks += change;
  }
}
