import type { DataPlace } from '../../../places/data-place.js';
import type { Instance } from '../../core/data/instance.js';
import type { DataAccess, LogicalData } from '../../core/data/logical-data.js';
import { type Action, type Code, type Job, tryToPlan } from '../../core/job.js';
import { type PlanResult, RetryAfter } from '../../core/plan-result.js';
import type { AgeBucket, TaskCounters } from '../../core/stats/task-counters.js';
import { SyncPointSet } from '../../device/streams/sync-point-set.js';
import type { SyncPoint } from '../../device/streams/timeline.js';
import type { StreamOwner } from '../../device/streams/vector-clock.js';
import type { ErrorScope } from '../../support/failure.js';
import type { PerfModel } from './perf-model.js';
import type { PlaceLoad } from './place-load.js';
import type { Placer } from './placer.js';
import type { QueuedTask } from './ready-queue.js';
import { SharedCounters } from './shared-counters.js';

// The two events that time a task cost a fair part of one this short, so only some such tasks are timed.
const SHORT_MS = 0.05;
const TIME_ONE_IN = 7;

/** One task that may run at any of several places. */
export interface PlacementRequest {
  readonly places: readonly PlaceLoad[];
  readonly model: PerfModel;
  readonly accesses: readonly DataAccess[];
  /** The task's action at any one of the places. It names the task until the place is chosen. */
  readonly action: Action;
  actionAt(place: PlaceLoad): Action;
  taskCountersAt(place: PlaceLoad): TaskCounters;
}

/**
 * The action of such a task. Once the task is ready it waits in a queue for a place, and then that place's ordinary
 * action plans it. It has no launch descriptor, since a graph's places are fixed.
 */
export class Placement implements Action, QueuedTask {
  readonly counters: SharedCounters;
  readonly scope: ErrorScope | undefined;
  readonly code: Code | undefined;
  readonly model: PerfModel;
  inputPlace: DataPlace | undefined = undefined;
  serial = 0;
  stagedBytes = 0;
  overtaken = 0;

  readonly #placer: Placer;
  readonly #request: PlacementRequest;
  #action: Action;
  #stage: 'submitted' | 'waiting' | 'booked' | 'lackingMemory' | 'planned' | 'over' = 'submitted';
  #job: Job | undefined;
  #place: PlaceLoad | undefined;
  #endWait: (() => void) | undefined;

  constructor(placer: Placer, request: PlacementRequest) {
    this.counters = new SharedCounters(request.places.map(({ tenant }) => tenant.placeRuntime));
    this.scope = request.action.scope;
    this.code = request.action.code;
    this.model = request.model;
    this.#placer = placer;
    this.#request = request;
    this.#action = request.action;
  }

  get isWaiting(): boolean {
    return this.#stage === 'waiting';
  }

  precondition(job: Job): RetryAfter | undefined {
    if (this.#stage === 'submitted') this.#enqueue(job);
    if (!this.isWaiting) return this.#action.precondition?.(job);
    return new RetryAfter(
      new Promise<void>((resolve) => {
        this.#endWait = resolve;
      }),
    );
  }

  plan(job: Job): PlanResult {
    const result = tryToPlan(this.#action, job);
    if (result.kind === 'shortage') {
      this.#moveTo('lackingMemory');
      this.#placer.assignPlaces();
    } else if (result.kind !== 'retry') {
      this.#watch(job.endsAt as SyncPoint, job.number);
    }
    return result;
  }

  #enqueue(job: Job): void {
    this.#stage = 'waiting';
    this.#job = job;
    this.serial = job.serial;
    this.inputPlace = inputPlaceOf(job.accesses);
    this.stagedBytes = this.#inputBytesWithout(({ place }) => place.kind !== 'host');
    job.onOutcome(() => {
      if (this.#stage !== 'planned') this.#finish();
    });
    this.#placer.enqueue(this, this.#request.places, this.#awaitedElsewhere());
  }

  /** The task's needs that run at none of its places, or that wait for such work. */
  #awaitedElsewhere(): SyncPoint[] {
    const { accesses, places } = this.#request;
    const needs = new SyncPointSet();
    for (const { data, writes } of accesses) {
      needs.add(data.coherence.writer);
      if (writes) needs.addAll(data.coherence.readers);
    }
    const isOther = (owner: StreamOwner | undefined) =>
      places.every(({ tenant }) => tenant.placeRuntime !== owner);
    return needs
      .toArray()
      .filter(({ timeline, clock }) => isOther(timeline.owner) || clock.remoteWaits.some(isOther));
  }

  assign(place: PlaceLoad): void {
    this.#place = place;
    this.#action = this.#request.actionAt(place);
    this.#stage = 'booked';
    place.book(this.model, 1);
    this.counters.narrowTo(place.tenant.placeRuntime);
    const job = this.#job as Job;
    job.bucket = this.#request.taskCountersAt(place).takeFrom(job.bucket as AgeBucket);
    this.#endWait?.();
  }

  /** Times the planned task, and gives its room at the place back when it ends. */
  #watch(end: SyncPoint, number: number): void {
    const place = this.#place as PlaceLoad;
    const { timeline } = end;
    this.#moveTo('planned');
    if ((this.model.measuredAt(place)?.usual ?? Infinity) > SHORT_MS || number % TIME_ONE_IN === 0)
      timeline.timeLatest((interval) => interval && this.model.record(place, interval.end - interval.start));
    timeline.whenComplete(end, () => this.#finish());
  }

  /** Called at the end of the task's work, or when it fails or is cancelled before it has any. */
  #finish(): void {
    // A body's job may retire after its work has ended, and so call this a second time.
    if (this.#stage === 'over') return;
    this.#moveTo('over');
    this.#place?.book(this.model, -1);
    this.#endWait?.();
    this.#placer.assignPlaces();
  }

  #moveTo(stage: 'lackingMemory' | 'planned' | 'over'): void {
    const place = this.#place;
    if (place && (this.#stage === 'lackingMemory' || this.#stage === 'planned')) place[this.#stage]--;
    if (place && stage !== 'over') place[stage]++;
    this.#stage = stage;
  }

  awaitedAt({ tenant }: PlaceLoad): number {
    const countTo = (point: SyncPoint | undefined) =>
      point?.timeline.group === tenant.compute ? point.position - point.timeline.completed : 0;
    let count = 0;
    for (const { data, writes } of this.#request.accesses) {
      const { writer, readers } = data.coherence;
      count = Math.max(count, countTo(writer));
      for (let i = 0; writes && i < readers.size; i++) count = Math.max(count, countTo(readers.at(i)));
    }
    return count;
  }

  bytesMissingAt({ tenant }: PlaceLoad): number {
    return this.#inputBytesWithout(({ place }) => place === tenant.dataPlace);
  }

  /** The bytes of the inputs that have no such valid instance. Fills and named data places cost the same anywhere. */
  #inputBytesWithout(suits: (instance: Instance) => boolean): number {
    let bytes = 0;
    for (const { data, reads, at } of this.#request.accesses) {
      const { fill, instances } = data.coherence;
      if (!reads || at !== undefined || fill) continue;
      if (!instances.some((instance) => instance?.isValid && suits(instance))) bytes += data.bytes;
    }
    return bytes;
  }

  describe(job: Job): string {
    return this.#action.describe(job);
  }
}

/** Where the largest input was last written. */
function inputPlaceOf(accesses: readonly DataAccess[]): DataPlace | undefined {
  let largest: LogicalData | undefined;
  for (const { data, reads } of accesses) {
    if (reads && data.bytes > (largest?.bytes ?? 0)) largest = data;
  }
  return largest?.coherence.lastWritten?.place;
}
