import { DataPlace } from '../../../places/data-place.js';
import type { Core } from '../../core/core.js';
import type { DataAccess, LogicalData } from '../../core/data/logical-data.js';
import { inPieces } from '../../core/data/tiling.js';
import type { Job } from '../../core/job.js';
import { cancelOnAbort } from '../../core/order/abort.js';
import type { TaskCounters } from '../../core/stats/task-counters.js';
import { ALIGNMENT } from '../../device/memory/sizes.js';
import type { PlaceRuntime, Tenant } from '../../device/streams/place-runtime.js';
import { Close, type CloseParts } from '../../work/tasks/close.js';
import { SerialLaunches } from '../../work/tasks/serial-launches.js';
import type { Task } from '../../work/tasks/task.js';
import type { Backpressure } from './backpressure.js';
import type { FollowUp, JobSink, TaskContext } from './sink.js';

type Parts = CloseParts & Pick<Core, 'sequencer' | 'stats' | 'window'>;

/** The sink that runs jobs: it numbers tasks, counts them against `queueLimit`, and gives them to the sequencer. */
export class LiveSink implements JobSink {
  readonly needsContents = true;
  /** False once the scheduler has started to close. */
  isOpen = true;
  readonly #core: Parts;
  readonly #stats: Parts['stats'];
  readonly #window: Parts['window'];
  readonly #backpressure: Backpressure;
  readonly #serialLaunches: SerialLaunches | undefined;
  readonly #close: Close;

  constructor(core: Parts, backpressure: Backpressure, isDebug: boolean) {
    this.#core = core;
    this.#stats = core.stats;
    this.#window = core.window;
    this.#backpressure = backpressure;
    this.#serialLaunches = isDebug ? new SerialLaunches() : undefined;
    this.#close = new Close(core);
  }

  stop(): void {
    this.isOpen = false;
  }

  checkRunsNow(): void {}

  submit(job: Job): void {
    this.#window.submit(job);
  }

  checkRoom({ accesses }: Job, { tenant, counters, mostBytes }: TaskContext): void {
    if (!surelyFit(accesses, mostBytes)) this.#checkFit(accesses, tenant);
    if (counters.credits <= 0) this.#backpressure.renewCredits(counters, tenant?.place);
  }

  #checkFit(accesses: readonly DataAccess[], tenant: Tenant | undefined): void {
    const what = `A task at ${tenant?.place ?? 'the host place'}`;
    this.#core.residency.checkFit(what, accesses, tenant?.dataPlace ?? DataPlace.host());
  }

  submitTask(given: Job, context: TaskContext): Job {
    const action = (context.tenant && this.#serialLaunches?.wrap(given.action)) ?? given.action;
    const job = given.with(action, inPieces(given.accesses));
    job.namesDataPlace = job.accesses.some(({ at }) => at !== undefined);
    // An aborted signal cancels the job at once, so it is numbered and counted first.
    this.#count(job, context);
    for (const { data } of job.accesses) data.markWritten();
    context.scope?.add(job);
    for (const signal of context.signals) cancelOnAbort(job, signal, this.#core.sequencer);
    this.#window.submit(job);
    return job;
  }

  submitPlainTask(job: Job, context: TaskContext): Job {
    this.#count(job, context);
    this.#window.submit(job);
    return job;
  }

  #count(job: Job, { counters, taskCounters, rank }: TaskContext): void {
    counters.credits--;
    job.rank = rank;
    job.number = ++this.#stats.tasks;
    job.bucket = taskCounters.add(1, this.#window.windowNumber);
  }

  checkRoomForGraph(runtime: PlaceRuntime): void {
    if (runtime.credits <= 0) this.#backpressure.renewCredits(runtime, runtime.place);
  }

  submitGraph(given: Job, { placeRuntime, rank }: Tenant, tasks: ReadonlyMap<TaskCounters, number>): Job {
    const stats = this.#stats;
    const job = given.with(this.#serialLaunches?.wrap(given.action) ?? given.action);
    job.rank = rank;
    job.number = stats.tasks + 1;
    for (const [counters, count] of tasks) {
      placeRuntime.credits -= count;
      stats.tasks += count;
      const bucket = counters.add(count, this.#window.windowNumber);
      job.onOutcome(() => bucket.noteOutcome(count, job.endsAt, job.outcome?.failure !== undefined));
    }
    this.#window.submit(job);
    return job;
  }

  followTask(task: Task<unknown>, { scope }: TaskContext, scratch: LogicalData, followUp: FollowUp): Job[] {
    const run = task as Job;
    const job = followUp(run, run.accesses, scope);
    this.close(scratch);
    return [job];
  }

  targetFor(data: LogicalData): LogicalData {
    return data;
  }

  /** A scheduler that is closing frees all its memory anyway. */
  close(data: LogicalData): void {
    if (this.isOpen) this.#window.submit(this.#close.jobFor(data));
  }
}

/** A quick bound, for data that is all in the task's own data place. */
function surelyFit(accesses: readonly DataAccess[], mostBytes: number): boolean {
  let bytes = 0;
  for (let i = 0; i < accesses.length; i++) {
    const { data, at } = accesses[i] as DataAccess;
    if (at !== undefined) return false;
    bytes += data.whole.bytes + ALIGNMENT;
  }
  return bytes <= mostBytes;
}
