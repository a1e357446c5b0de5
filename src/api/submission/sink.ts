import type { DataAccess, LogicalData } from '../../core/data/logical-data.js';
import type { Job } from '../../core/job.js';
import type { TaskCounters } from '../../core/stats/task-counters.js';
import type { Tenant } from '../../device/streams/place-runtime.js';
import type { SubmitContext } from '../../work/tasks/submit-context.js';
import type { Task } from '../../work/tasks/task.js';
import type { ScopeState } from './scope-state.js';

/** A `SubmitContext` as this layer knows it. */
export interface TaskContext extends SubmitContext {
  /** Its tenant's, or at the host its priority. */
  readonly rank: number;
  readonly taskCounters: TaskCounters;
  readonly scope: ScopeState | undefined;
  /** The memory limit at its data place. */
  readonly mostBytes: number;
}

/** Submits a job that follows one run of a task. `accesses` are those of the run. */
export type FollowUp = (run: Job, accesses: readonly DataAccess[], scope: ScopeState | undefined) => Job;

/**
 * Where the program's calls put their jobs. That is the `LiveSink`, which runs them, or for the length of a `record()`
 * the `Recorder`. The recorder refuses any job that it does not know how to record, so none runs by mistake.
 */
export interface JobSink {
  /** Whether a task's inputs must have been written by now. Those of a recorded graph are checked at each launch. */
  readonly needsContents: boolean;

  /** Lets a call that cannot be recorded refuse before it changes anything, and with a remedy of its own. */
  checkRunsNow(what: string, remedy: string): void;

  /** Takes a job that is not a task. */
  submit(job: Job): void;

  /** Throws if there is no room for the task. It changes nothing, so a call with several tasks can check them all first. */
  checkRoom(job: Job, context: TaskContext): void;

  /** Takes a task that has passed all checks. */
  submitTask(job: Job, context: TaskContext): Task<unknown>;

  /** A faster `submitTask`, for a task with no scope, no signal, no named data place and only whole, written data. */
  submitPlainTask(job: Job, context: TaskContext): Task<unknown>;

  /** Takes one launch of a recorded graph, which is queued at that tenant. `tasks` says how many count at each place and priority. */
  submitGraph(job: Job, tenant: Tenant, tasks: ReadonlyMap<TaskCounters, number>): Job;

  /**
   * Calls `followUp` after each run of a task that was just submitted, and returns the jobs that this has made so far.
   * The sink takes over `scratch`, which is filled data that both use: it has its fill at the start of each run.
   */
  followTask(task: Task<unknown>, context: TaskContext, scratch: LogicalData, followUp: FollowUp): Job[];

  /** The data that gets the contents of a `set` or a `fill` of `data`. */
  targetFor(data: LogicalData, handle: object): LogicalData;

  /** Frees the data once the jobs so far have used it. */
  close(data: LogicalData): void;
}
