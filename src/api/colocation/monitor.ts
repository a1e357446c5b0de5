// Not the global timers, which a user's tests may fake.
import { clearTimeout, setImmediate, setTimeout } from 'node:timers';
import type { Job } from '../../core/job.js';
import { LayoutPolicy } from '../../work/colocation/policy.js';
import type { ScopeState } from '../submission/scope-state.js';
import type { Role } from './layouts.js';
import { TaskSet } from './task-set.js';

/** The bulk tasks of this many milliseconds are timed together, so that they seldom wake the event loop. */
const BULK_SET_MS = 25;

/**
 * Times a colocation's requests and its bulk work for the policy, and asks that for decisions. A decision has a callback
 * of the event loop to itself, so it delays no result, and a request is never divided between two layouts.
 */
export class Monitor {
  /** The index of the layout that new tasks go to. */
  layout = 0;
  readonly #policy: LayoutPolicy;
  readonly #onDecision: () => void;
  /** The sets that still take tasks: each scope's request until the program yields, and one of bulk tasks. */
  readonly #openRequests = new Map<ScopeState | undefined, TaskSet>();
  #openBulk: { readonly set: TaskSet; readonly timer: NodeJS.Timeout } | undefined;
  /** The sets that are not complete. Those of bulk tasks have their layout. */
  readonly #requests = new Set<TaskSet>();
  readonly #bulk = new Map<TaskSet, number>();
  #lastBulk = { layout: 0, end: 0 };
  #isDeciding = false;
  #onStopped: (() => void) | undefined;

  constructor(layouts: number, targetMs: number, onDecision: () => void) {
    this.#policy = new LayoutPolicy(layouts, targetMs, performance.now());
    this.#onDecision = onDecision;
  }

  get meetsTarget(): boolean {
    return this.#policy.meetsTarget;
  }

  /** The set that a task belongs to if it is submitted now. */
  setFor(role: Role, scope: ScopeState | undefined): TaskSet {
    if (role === 'bulk') return this.#openBulk?.set ?? this.#beginBulk();
    return this.#openRequests.get(scope) ?? this.#beginRequest(scope);
  }

  *unfinishedJobs(): Generator<Job> {
    for (const set of [...this.#requests, ...this.#bulk.keys()]) yield* set.unfinished;
  }

  /** Makes no more decisions, and resolves once all the tasks are over. */
  stop(): Promise<void> {
    return new Promise((resolve) => {
      this.#onStopped = resolve;
      this.#endBulk();
      this.#afterCompletion();
    });
  }

  #beginRequest(scope: ScopeState | undefined): TaskSet {
    const set = new TaskSet();
    const layout = this.#hasBulkOutside(this.layout) ? undefined : this.layout;
    this.#openRequests.set(scope, set);
    this.#requests.add(set);
    void Promise.resolve().then(() => {
      this.#openRequests.delete(scope);
      set.whenComplete(() => {
        this.#requests.delete(set);
        if (!set.hasFailed) this.#policy.addRequest(layout, set.start, performance.now());
        this.#afterCompletion();
      });
    });
    return set;
  }

  #beginBulk(): TaskSet {
    const set = new TaskSet();
    this.#openBulk = { set, timer: setTimeout(() => this.#endBulk(), BULK_SET_MS).unref() };
    this.#bulk.set(set, this.layout);
    return set;
  }

  #endBulk(): void {
    if (!this.#openBulk) return;
    const { set, timer } = this.#openBulk;
    const { layout } = this;
    clearTimeout(timer);
    this.#openBulk = undefined;
    set.whenComplete(() => {
      const [last, end] = [this.#lastBulk, performance.now()];
      this.#bulk.delete(set);
      this.#lastBulk = { layout, end };
      // A layout's first set may have run beside the last one's tasks, for a time that is not known.
      if (!set.hasFailed && last.layout === layout && !this.#hasBulkOutside(layout))
        this.#policy.addBulkWork(layout, set.tasks, Math.max(set.start, last.end), end);
      this.#afterCompletion();
    });
  }

  #hasBulkOutside(layout: number): boolean {
    for (const other of this.#bulk.values()) if (other !== layout) return true;
    return false;
  }

  #afterCompletion(): void {
    if (this.#onStopped) {
      if (this.#requests.size + this.#bulk.size === 0) this.#onStopped();
    } else if (!this.#isDeciding && this.#policy.isDecisionDue(performance.now())) {
      this.#isDeciding = true;
      setImmediate(() => this.#decide());
    }
  }

  #decide(): void {
    if (this.#onStopped) return;
    const layout = this.#policy.decide(performance.now());
    if (layout !== this.layout) this.#endBulk();
    this.layout = layout;
    this.#isDeciding = false;
    this.#onDecision();
  }
}
