// What a sweep found. Users store it as JSON, so within a version fields are only ever added.

export const FORMAT = 'execplace-sweep';
export const VERSION = 1;

/** The most sizes of partition in a sweep. Each has a trial, and a report compares the trials in pairs. */
export const MOST_SIZES = 1024;

/** The most rates in a sweep. Every trial runs once for each. */
export const MOST_RATES = 16;

export const ROLES = ['urgent', 'bulk'] as const;
export type Role = (typeof ROLES)[number];

/**
 * How a trial shares the device. With `shared`, both roles use all of it. `priority` also gives the urgent role a
 * higher priority, and `partition` gives each role SMs of its own as well.
 */
export const ARRANGEMENTS = ['shared', 'priority', 'partition'] as const;

/** Where a span ran: in a role's partition, on the whole device, or on the CPU. */
export const TIMELINE_PLACES = [...ROLES, 'device', 'host'] as const;
export const SPAN_KINDS = ['task', 'copy', 'graph'] as const;

/** What a sweep found, as plain JSON. */
export interface SweepResult {
  readonly format: typeof FORMAT;
  readonly version: typeof VERSION;
  readonly name: string;
  /** In ISO 8601. */
  readonly startedAt: string;
  /** If so, no time in the result is a GPU's. */
  readonly simulated: boolean;
  readonly device: { readonly name: string; readonly sms: number; readonly driver: string };
  readonly settings: {
    /** The sizes of the urgent partition, as the driver grants them. */
    readonly sms: readonly number[];
    /** The rate of `trials` and `preemption`: the first, if the sweep has several. */
    readonly rate: number;
    /** The rates after the first, if there are any. */
    readonly otherRates?: readonly number[];
    readonly requests: number;
    readonly p99Ms: number | null;
    /**
     * Whether the sweep includes a trial of preemption at each rate. Absent from sweeps that 0.1.0 stored.
     */
    readonly preemption?: boolean;
  };
  /** Whether every trial that the settings call for is here. */
  readonly complete: boolean;
  /** The smallest urgent partition among the trials that meets `settings.p99Ms`. */
  readonly recommendedSms: number | null;
  readonly trials: readonly Trial[];
  /** The trial of preemption, once it has run. It is never among `trials`. */
  readonly preemption?: PreemptionTrial;
  /**
   * Whether the trial of preemption meets `settings.p99Ms`, with more bulk throughput than `recommendedSms`
   * gives. Absent until that trial has run.
   */
  readonly recommendsPreemption?: boolean;
  /** What was found at each of `settings.otherRates` that has a finished trial. */
  readonly otherRates?: readonly RateResult[];
}

/** What a sweep found at one rate. The fields mean what they do in `SweepResult`. */
export interface RateResult {
  readonly rate: number;
  readonly recommendedSms: number | null;
  readonly trials: readonly Trial[];
  readonly preemption?: PreemptionTrial;
  readonly recommendsPreemption?: boolean;
}

/** One run of both roles, with one way to share the device. */
export interface Trial {
  readonly arrangement: (typeof ARRANGEMENTS)[number];
  readonly urgent: Latencies & { readonly sms: number };
  readonly bulk: { readonly sms: number; readonly perSecond: number };
  readonly tasks: readonly TaskTime[];
  readonly timeline: Timeline;
}

/** A run of both roles on the whole device, in which the urgent role has a higher priority and the bulk role is preemptible. */
export interface PreemptionTrial extends Omit<Trial, 'arrangement'> {
  readonly arrangement: 'preemption';
  /** How often the bulk work was held while the requests were timed. */
  readonly preemptions: number;
  /**
   * The longest kernel or uncaptured body of a bulk item, timed with nothing else running. Preemption cannot
   * interrupt one, so a request may have to run beside it. Null if an item has neither.
   */
  readonly longestUncuttable: { readonly name: string; readonly ms: number } | null;
}

export type AnyTrial = Trial | PreemptionTrial;

export interface Latencies {
  /** The queue kept growing, so a longer trial would have given higher figures. */
  readonly overloaded: boolean;
  readonly p50Ms: number;
  readonly p99Ms: number;
  readonly maxMs: number;
  /** The p99 of the time from a request's arrival until the event loop began it. */
  readonly eventLoopP99Ms: number;
  /** In the order of arrival. */
  readonly latenciesMs: readonly number[];
}

/** What the GPU tasks of this name take in one call, with nothing else running. */
export interface TaskTime {
  readonly role: Role;
  readonly name: string;
  readonly ms: number;
}

export interface Interval {
  readonly startMs: number;
  readonly endMs: number;
}

export interface Timeline {
  /** Each from its arrival until it was answered. */
  readonly requests: readonly Interval[];
  readonly spans: readonly TimelineSpan[];
}

export interface TimelineSpan extends Interval {
  readonly place: (typeof TIMELINE_PLACES)[number];
  /** Null at the host. */
  readonly stream: number | null;
  readonly kind: (typeof SPAN_KINDS)[number];
  readonly name: string;
}

/** Rounds to a tenth of a microsecond, which is finer than any clock here and keeps the file short. */
export function rounded(ms: number): number {
  return Math.round(ms * 1e4) / 1e4;
}
