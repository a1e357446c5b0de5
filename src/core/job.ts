import { inspect } from 'node:util';
import { LOWEST_RANK } from '../device/streams/precedence.js';
import type { QueueCounters } from '../device/streams/queue-counters.js';
import type { SyncPointSet } from '../device/streams/sync-point-set.js';
import type { SyncPoint } from '../device/streams/timeline.js';
import { type ErrorScope, type Failure, ROOT_SCOPE } from '../support/failure.js';
import type { ListNode } from '../support/list.js';
import type { DataAccess, LogicalData } from './data/logical-data.js';
import type { LaunchDescriptor } from './launch.js';
import { isDelay, type PlanResult, type RetryAfter } from './plan-result.js';
import type { AgeBucket } from './stats/task-counters.js';

/** A kernel, or a graph with its kernels. */
export type Code = object & { readonly kernels?: ReadonlySet<object> };

/** What a job does. Many jobs may share one action, as all the launches of one kernel with one geometry do. */
export interface Action {
  /** Where its unfinished jobs are counted, usually for a place's backpressure. */
  readonly counters?: QueueCounters | undefined;
  readonly scope?: ErrorScope | undefined;
  /** Set if a graph can hold the job's work. Only such a job is replayed or recorded. */
  readonly launch?: LaunchDescriptor | undefined;
  /** The kernel or graph that must not be destroyed while the job is pending. */
  readonly code?: Code | undefined;
  /** Whether all that it does is free its data. Replay may then put it off until after a graph. */
  readonly onlyFrees?: boolean;
  /** Whether the program decides when the job ends, as for a loan. A wait for all work then leaves it out. */
  readonly isOpenEnded?: boolean;

  /**
   * The first step of each attempt to plan, which takes no memory and no stream. It is apart from `plan` so that an action
   * that wraps this one, and has a delay of its own, can let a kernel load or a place be chosen meanwhile.
   */
  precondition?(job: Job): RetryAfter | undefined;

  /** Called once the job is ready and its precondition holds. An exception fails the job. */
  plan(job: Job): PlanResult;

  /** Called when the program first asks for `done`, if the job has no outcome yet. */
  onAwaited?(job: Job): void;

  /** Called as `done` settles. `done` waits for a promise that this returns, and rejects with what this throws. */
  conclude?(hasFailed: boolean): Promise<void> | undefined;

  /** Names the job, at the start of a message. */
  describe(job: Job): string;
}

/**
 * How far a job has come. Most launches go from `submitted`, through `buffered`, straight to `retired`. Cancelling is no
 * state: it sets the job's outcome early, and the job goes on until it is ready, to poison its outputs in order.
 */
export type JobState =
  /** In the sequencer's window, or about to be. */
  | 'submitted'
  /** Behind an earlier job that uses the same data and has not retired. */
  | 'blocked'
  /** With replay, which may plan it together with others. */
  | 'buffered'
  /** Ready, but its last attempt to plan ended in a `Delay`. */
  | 'delayed'
  /** It has its memory, and goes on in JavaScript once its inputs are there. It can still be cancelled. */
  | 'starting'
  /** Too far on to be cancelled: its outputs count as changed. A body at a GPU place gets here when it is planned. */
  | 'running'
  /** JavaScript is done with it. Its work on the GPU goes on until `endsAt`. */
  | 'retired'
  /** Retired with a failure, and without having started. */
  | 'skipped';

/** The jobs that became pending between two waits for all work. */
export interface Epoch {
  pending: number;
  /** The ends of its retired jobs' work on the GPU. */
  readonly ends: SyncPointSet;
  onRetired?: () => void;
}

/** An edge between two pending jobs, for one access of the later one. */
export interface Dependency {
  /** Undefined once the edge is removed, so that a job which has retired is not kept alive. */
  predecessor: Job | undefined;
  readonly successor: Job;
  /** Whether the access writes. */
  readonly isForWrite: boolean;
  /** Whether the successor reads what the predecessor writes, and would find it poisoned after a skip. */
  readonly carriesPoison: boolean;
}

/** What order/ keeps for a pending job: above all, its edges to other pending jobs. */
export interface JobLinks {
  readonly epoch: Epoch;
  /** How many of `incoming` are not removed yet. */
  blockers: number;
  readonly incoming: readonly Dependency[];
  readonly outgoing: Set<Dependency>;
  /** Its entries among the pending users of its data. */
  readonly uses: readonly ListNode<Job>[];
  /** The pieces that its inputs were split into after it started. It counts as their reader too. */
  subPieces: Set<LogicalData> | undefined;
  /** Whether replay has had it since it was blocked. Replay gets it only once. */
  wasBuffered: boolean;
}

/** A job's result or failure, and who waits for it. It is made only when there is something to keep. */
interface Outcome {
  result?: unknown;
  failure?: Failure | undefined;
  done?: Promise<unknown>;
  resolve?(value: unknown): void;
  reject?(error: unknown): void;
  listeners?: (() => void)[] | undefined;
  /** All the jobs of its task, if that has several. */
  group?: readonly Job[];
  /** Whether it combines the results of the others in its group. */
  finishesGroup?: boolean;
}

const NO_ARGS: readonly unknown[] = [];

/** The deadlock check's part in `done`. It is set only while host bodies are unfinished. */
export interface AwaitGuard {
  /** Called each time that `done` is asked of a job with no outcome. That `done` rejects with an error that this gives. */
  onAsked(job: Job): Error | undefined;
  guard(done: Promise<unknown>, job: Job): Promise<unknown>;
}

let awaitGuard: AwaitGuard | undefined;

export function guardAwaitsWith(guard: AwaitGuard | undefined): void {
  awaitGuard = guard;
}

/**
 * One step of the sequential program: a task, or a `get`, `set` or `close` of data. It is one small class, with no
 * subclasses and no private fields, since constructing it is much of the cost of a launch.
 */
export class Job {
  readonly action: Action;
  /** What it is ordered by. Accesses to tiled data are expanded into one for each piece before submission. */
  readonly accesses: readonly DataAccess[];
  /** The accesses as the program gave them. A body gets a view for each. */
  readonly declared: readonly DataAccess[];
  /** A kernel's arguments. */
  readonly args: readonly unknown[];
  /** Its position among all jobs, which is the program's order. */
  serial = 0;
  /** Its position among the tasks, as messages and traces give it. */
  number = 0;
  /** Preemptible work of a lower rank is not held if this job waits for it. A job inherits that of a job that it blocks. */
  rank = LOWEST_RANK;
  /** Whether any access names its own data place. */
  namesDataPlace = false;
  state: JobState = 'submitted';
  /** The end of its work on the GPU, once that is planned. */
  endsAt: SyncPoint | undefined = undefined;
  /** Set while the job is *pending*: from when it is blocked, delayed or continued until it retires. */
  links: JobLinks | undefined = undefined;
  outcome: Outcome | undefined = undefined;
  /** Where it is counted, if it is one task. */
  bucket: AgeBucket | undefined = undefined;
  /** Set for a *fused* job: the program's launches that it stands for, and the closes of their temporaries. */
  parts: readonly Job[] | undefined = undefined;

  constructor(
    action: Action,
    accesses: readonly DataAccess[],
    args: readonly unknown[] = NO_ARGS,
    declared: readonly DataAccess[] = accesses,
  ) {
    this.action = action;
    this.accesses = accesses;
    this.declared = declared;
    this.args = args;
  }

  /** For a job that is not submitted yet: the same call with another action, or ordered by other accesses. */
  with(action: Action, accesses: readonly DataAccess[] = this.accesses): Job {
    if (action === this.action && accesses === this.accesses) return this;
    return new Job(action, accesses, this.args, this.declared);
  }

  /** Makes this a fused job. The parts are in program order, and the first is a launch. */
  standFor(parts: readonly Job[]): void {
    const { serial, number } = parts[0] as Job;
    this.parts = parts;
    this.serial = serial;
    this.number = number;
  }

  get scope(): ErrorScope {
    return this.action.scope ?? ROOT_SCOPE;
  }

  get isRetired(): boolean {
    return this.state === 'retired' || this.state === 'skipped';
  }

  get hasStarted(): boolean {
    return this.state === 'running' || this.state === 'retired';
  }

  /** A cancelled job has its outcome before it retires. */
  get hasOutcome(): boolean {
    return this.isRetired || this.cancellation !== undefined;
  }

  get cancellation(): Failure | undefined {
    return this.isRetired ? undefined : this.outcome?.failure;
  }

  /** Whether it must be skipped, or for a fused job any of its parts. */
  get hasCancellation(): boolean {
    return this.parts?.some(({ cancellation }) => cancellation) ?? this.cancellation !== undefined;
  }

  get isAwaited(): boolean {
    return this.parts?.some(({ isAwaited }) => isAwaited) ?? this.outcome?.done !== undefined;
  }

  /** A task cannot be cancelled once any of its jobs has started, since that job's writes would outlive the rejection. */
  get isCancellable(): boolean {
    return !this.hasOutcome && !(this.outcome?.group ?? [this]).some(({ hasStarted }) => hasStarted);
  }

  /** Whether a failure now would count as a skip, after which `keepOnSkip` data keeps its contents. */
  get isSkippable(): boolean {
    const { group = [], finishesGroup = false } = this.outcome ?? {};
    return !this.hasStarted && !(finishesGroup && group.some(({ hasStarted }) => hasStarted));
  }

  get done(): Promise<unknown> {
    const guard = this.hasOutcome ? undefined : awaitGuard;
    const deadlock = guard?.onAsked(this);
    if (deadlock) return Promise.reject(deadlock);
    this.outcome ??= {};
    const { outcome } = this;
    if (!outcome.done) {
      const done = new Promise((resolve, reject) => {
        outcome.resolve = resolve;
        outcome.reject = reject;
      });
      outcome.done = guard ? guard.guard(done, this) : done;
      if (this.hasOutcome) settleAtEnd(this, outcome);
      else this.action.onAwaited?.(this);
    }
    return outcome.done;
  }

  /** An action calls this just before its work may change the job's outputs. */
  start(): void {
    this.state = 'running';
  }

  retire(result: unknown, failure: Failure | undefined): void {
    const wasCancelled = this.outcome?.failure !== undefined;
    this.state = failure === undefined || this.state === 'running' ? 'retired' : 'skipped';
    if (!wasCancelled) setOutcome(this, result, failure);
    else if (this.action.counters) this.action.counters.cancelled--;
  }

  /** Sets the outcome of a job that will be skipped: its signal has aborted, or that of a job whose output it reads. */
  cancel(failure: Failure): void {
    if (this.action.counters) this.action.counters.cancelled++;
    setOutcome(this, undefined, failure);
  }

  /** A job that can be cancelled has an `outcome` by now. Others do not need their group, and so allocate nothing. */
  joinGroup(group: readonly Job[]): void {
    if (this.outcome) this.outcome.group = group;
  }

  /** Makes this the job that combines the group's results. Once any of them has run, its failure is no skip. */
  finishGroup(group: readonly Job[]): void {
    this.outcome = Object.assign(this.outcome ?? {}, { group, finishesGroup: true });
  }

  /** Calls back when the job retires or is cancelled. Unlike `done`, this leaves a failure for `wait()` to report. */
  onOutcome(callback: () => void): void {
    if (this.hasOutcome) {
      callback();
      return;
    }
    this.outcome ??= {};
    this.outcome.listeners ??= [];
    this.outcome.listeners.push(callback);
  }

  toString(): string {
    return this.action.describe(this);
  }

  toJSON(): string {
    return this.toString();
  }

  [inspect.custom](): string {
    return this.toString();
  }
}

/** One attempt to plan a ready job. However the action comes to wait, that is the result: only a failure throws. */
export function tryToPlan(action: Action, job: Job): PlanResult {
  try {
    return action.precondition?.(job) ?? action.plan(job);
  } catch (thrown) {
    if (isDelay(thrown)) return thrown;
    throw thrown;
  }
}

function setOutcome(job: Job, result: unknown, failure: Failure | undefined): void {
  const { counters } = job.action;
  if (counters !== undefined) counters.unfinished--;
  job.bucket?.noteOutcome(1, job.endsAt, failure !== undefined);
  if (result !== undefined || failure !== undefined) {
    job.outcome ??= {};
    job.outcome.result = result;
    job.outcome.failure = failure;
  }
  const { outcome } = job;
  if (outcome === undefined) return;
  const { listeners } = outcome;
  outcome.listeners = undefined;
  if (listeners) for (const callback of listeners) callback();
  if (outcome.done) settleAtEnd(job, outcome);
}

/** Settles `done` when the job's work on the GPU ends, or at once if it has none or has failed. */
function settleAtEnd(job: Job, outcome: Outcome): void {
  const { endsAt } = job;
  if (endsAt && !outcome.failure) endsAt.timeline.whenSettled(endsAt, () => settle(job, outcome));
  else settle(job, outcome);
}

function settle(job: Job, { result, failure: inJavaScript, resolve, reject }: Outcome): void {
  const failure = inJavaScript ?? job.endsAt?.failure;
  try {
    const value = job.action.conclude?.(failure !== undefined) ?? result;
    if (failure) {
      failure.markReported(job.scope);
      throw inJavaScript && failure.serial !== job.serial ? failure.errorFor(job.toString()) : failure.error;
    }
    resolve?.(value);
  } catch (error) {
    reject?.(error);
  }
}
