import { ExecPlaceError } from '../../../native/errors.js';
import type { Core } from '../../core/core.js';
import { LogicalData } from '../../core/data/logical-data.js';
import type { Job } from '../../core/job.js';
import type { LaunchDescriptor } from '../../core/launch.js';
import type { TaskCounters } from '../../core/stats/task-counters.js';
import { jobToUpdate } from '../../work/tasks/bookkeeping.js';
import type { Task } from '../../work/tasks/task.js';
import type { LiveSink } from '../submission/live-sink.js';
import type { FollowUp, JobSink, TaskContext } from '../submission/sink.js';

/** A task that becomes one node. */
export interface RecordedTask {
  readonly kind: 'task';
  readonly launch: LaunchDescriptor;
  readonly job: Pick<Job, 'accesses' | 'declared' | 'args' | 'toString'>;
}

/** A `set` or a `fill`. Each launch of the graph copies the contents from a constant, which nothing else can reach. */
export interface Assignment {
  readonly kind: 'assignment';
  readonly target: LogicalData;
  readonly constant: LogicalData;
  /** The target's handle, which must not be collected while the graph lives. */
  readonly handle: object;
}

export type Step = RecordedTask | Assignment;

const OUTSIDE = 'Submit it before or after graph.launch()';

/** The sink of a function that is being recorded. It keeps the steps that a graph can hold, and refuses all other jobs. */
export class Recorder implements JobSink {
  readonly needsContents = false;
  readonly steps: Step[] = [];
  /** The data that the function has both made and closed. The graph owns it. */
  readonly temporaries = new Set<LogicalData>();
  taskCount = 0;
  readonly tasksByCounters = new Map<TaskCounters, number>();
  readonly #core: Pick<Core, 'residency'>;
  readonly #live: LiveSink;
  /** The id of the last data that was made before the recording. */
  readonly #lastEarlierId: number;
  /** The rest of the data that the graph owns: the constants of assignments, and the scratch data of follow-ups. */
  readonly #hidden = new Set<LogicalData>();
  readonly #followUps: ((launch: Job) => Job)[] = [];
  #isSealed = false;

  constructor(core: Pick<Core, 'residency'>, live: LiveSink, lastEarlierId: number) {
    this.#core = core;
    this.#live = live;
    this.#lastEarlierId = lastEarlierId;
  }

  checkRunsNow(what: string, remedy: string): never {
    throw refusal(what, remedy);
  }

  submit(job: Job): never {
    throw refusal(`${job}`, OUTSIDE);
  }

  submitGraph(job: Job): never {
    return this.submit(job);
  }

  /** The graph as a whole is checked instead. */
  checkRoom(): void {}

  submitTask(job: Job, { tenant, taskCounters }: TaskContext): Task<never> {
    const { launch } = job.action;
    job.number = this.taskCount + 1;
    this.#checkUnsealed(job);
    if (!launch) throw refusal(tenant ? `${job}` : `${job}, which runs at the host place`, OUTSIDE);
    const atHost = job.accesses.find(({ at }) => at?.kind === 'host');
    if (atHost) throw refusal(`${job}, which uses ${atHost.data} in host memory`, 'Leave the data place out');

    this.taskCount++;
    this.tasksByCounters.set(taskCounters, (this.tasksByCounters.get(taskCounters) ?? 0) + 1);
    this.steps.push({ kind: 'task', launch, job });
    return {
      get done(): Promise<never> {
        const message = `${job} was recorded, and is never done by itself. Use graph.launch().done`;
        return Promise.reject(new ExecPlaceError('INVALID_ARGUMENT', message));
      },
    };
  }

  submitPlainTask(job: Job, context: TaskContext): Task<never> {
    return this.submitTask(job, context);
  }

  followTask(_task: Task<unknown>, _context: TaskContext, scratch: LogicalData, followUp: FollowUp): Job[] {
    const { fill } = scratch.coherence;
    const refill = () => {
      this.#core.residency.replace(scratch, undefined);
      scratch.coherence.reset(fill);
    };
    this.#hidden.add(scratch);
    this.#followUps.push((launch) => {
      const visible = launch.accesses.filter(({ data }) => !this.#hidden.has(data));
      const job = followUp(launch, visible, undefined);
      this.#live.submit(jobToUpdate(scratch, refill));
      return job;
    });
    return [];
  }

  targetFor(target: LogicalData, handle: object): LogicalData {
    this.#checkUnsealed(`new contents for ${target}`);
    const constant = new LogicalData(target.owner, target.id, target.element, target.shape, false);
    constant.name = target.whole.name;
    this.steps.push({ kind: 'assignment', target, constant, handle });
    this.#hidden.add(constant);
    return constant;
  }

  close(data: LogicalData): void {
    this.#checkUnsealed(`the close() of ${data}`);
    if (data.id > 0 && data.id <= this.#lastEarlierId)
      throw refusal(
        `the close() of ${data}, which was made before the recording`,
        'Close it after the graph',
      );
    this.temporaries.add(data);
  }

  /** From now on it takes no steps. It stays the sink while bodies are captured, to refuse what they submit. */
  seal(): void {
    this.#isSealed = true;
  }

  /** Submits the jobs that follow one launch of the graph, and returns them. */
  submitFollowUps(launch: Job): Job[] {
    return this.#followUps.map((submitAfter) => submitAfter(launch));
  }

  /** Frees the data that the graph owns, after the launches submitted so far. */
  free(): void {
    for (const data of [...this.#hidden, ...this.temporaries]) this.#live.close(data);
  }

  #checkUnsealed(what: Job | string): void {
    if (this.#isSealed) throw refusal(`${what} from within a body`, "Move it to record's own function");
  }
}

function refusal(what: string, remedy: string): ExecPlaceError {
  return new ExecPlaceError('UNSUPPORTED', `Cannot record ${what}. ${remedy}`);
}
