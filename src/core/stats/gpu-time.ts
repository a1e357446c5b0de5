// Estimates the GPU time of each place and priority by timing some of the operations on its compute streams.
import { isBystander } from '../../device/streams/precedence.js';
import type { OperationObserver, StreamSet, StreamTimeline } from '../../device/streams/timeline.js';
import type { TaskStats } from './task-stats.js';

const PERIOD_MS = 100;

/** This many operations of each period are all timed. After them, the nth is timed with a chance of this many in n. */
const ALWAYS_TIMED = 4;

/**
 * Picks operations, so that a light load is timed in full and a million operations cost some 50 samples. Each sample is
 * weighted by the inverse of its chance, which makes the sum unbiased whatever the pattern of their lengths.
 */
export class Sampler {
  #periodEnd = 0;
  #operations = 0;
  /** The sum of the chances, from a random start. An operation is picked as this passes a whole number. */
  #credit = 0;

  noteTime(now: number): void {
    if (now < this.#periodEnd) return;
    this.#periodEnd = now + PERIOD_MS;
    this.#operations = 0;
    this.#credit = Math.random();
  }

  /** How many operations the next one stands for, or 0 if it is not to be timed. */
  nextWeight(): number {
    const chance = Math.min(ALWAYS_TIMED / ++this.#operations, 1);
    this.#credit += chance;
    if (this.#credit < 1) return 0;
    this.#credit--;
    return 1 / chance;
  }
}

export class GpuTime implements OperationObserver {
  readonly #taskStats: TaskStats;
  readonly #samplers = new WeakMap<StreamSet, Sampler>();

  constructor(taskStats: TaskStats) {
    this.#taskStats = taskStats;
  }

  onOperation(timeline: StreamTimeline, startsBatch: boolean): void {
    const { group } = timeline;
    if (group?.role !== 'compute' || isBystander(group)) return;
    const sampler = this.#samplers.get(group) ?? this.#newSampler(group);
    if (startsBatch) sampler.noteTime(performance.now());
    const weight = sampler.nextWeight();
    if (weight > 0) this.#time(timeline, group, weight);
  }

  #newSampler(group: StreamSet): Sampler {
    const sampler = new Sampler();
    this.#samplers.set(group, sampler);
    return sampler;
  }

  /** A graph that spans places counts in full at each. */
  #time(timeline: StreamTimeline, { owner, rank }: StreamSet, weight: number): void {
    const counters = owner.places.map((place) => this.#taskStats.at({ place, rank }));
    timeline.timeLatest((interval) => {
      if (interval) for (const each of counters) each.gpuMs += weight * (interval.end - interval.start);
    });
  }
}
