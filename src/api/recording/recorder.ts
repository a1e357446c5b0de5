import { ExecPlaceError } from '../../../native/errors.js';
import { DataState } from '../../core/data/logical-data.js';
import type { Job } from '../../core/job.js';
import { GpuBody, GpuLaunch } from '../../work/tasks/gpu-actions.js';
import type { Task } from '../executors/executor.js';
import type { Runtime } from '../runtime.js';
import type { Repetition } from './repetition.js';

/** A `set` or a `fill`. Each launch copies the contents from data that nothing else can reach. */
export interface Assignment {
  readonly target: DataState;
  readonly constant: DataState;
  /** The target's, which must not be collected while the graph lives. */
  readonly handle: object;
}

export type Step = Job | Assignment;

/** The calls that a function makes while it is being recorded. */
export class Recording {
  readonly steps: Step[] = [];
  readonly constants = new Set<DataState>();
  /** Made and closed by the function. */
  readonly temporaries = new Set<DataState>();
  /** Each submits a job that is part of a launch, and follows the graph. */
  readonly sequels: ((launch: Job) => Job)[] = [];
  readonly repetition: Repetition | undefined;
  tasks = 0;
  readonly #runtime: Runtime;
  readonly #earlierData: number;
  #isSealed = false;

  constructor(runtime: Runtime, repetition: Repetition | undefined) {
    this.repetition = repetition;
    this.#runtime = runtime;
    this.#earlierData = runtime.dataCount;
  }

  add(job: Job): Task<never> {
    job.number = this.tasks + 1;
    this.#checkUnsealed(job);
    if (!(job.action instanceof GpuLaunch || job.action instanceof GpuBody))
      this.refuse(`${job}, which runs at the host place`, 'Submit it before or after graph.launch()');
    const atHost = job.accesses.find(({ at }) => at?.kind === 'host');
    if (atHost) this.refuse(`${job}, which uses ${atHost.data} in host memory`, 'Leave the data place out');

    this.tasks++;
    this.steps.push(job);
    return {
      get done(): Promise<never> {
        const message = `${job} was recorded, and is never done by itself. Use graph.launch().done`;
        return Promise.reject(new ExecPlaceError('INVALID_ARGUMENT', message));
      },
    };
  }

  /** Gives the data that is to get the contents in the target's stead. */
  constantFor(target: DataState, handle: object): DataState {
    this.#checkUnsealed(`new contents for ${target}`);
    const constant = new DataState(this.#runtime, target.id, target.element, target.shape, false);
    this.steps.push({ target, constant, handle });
    this.constants.add(constant);
    return constant;
  }

  /** For a `close()`. The graph frees the data when it is closed itself. */
  takeOver(data: DataState): void {
    this.#checkUnsealed(`the close() of ${data}`);
    if (data.id > 0 && data.id <= this.#earlierData)
      this.refuse(`the close() of ${data}, which was made before the recording`, 'Close it after the graph');
    this.temporaries.add(data);
  }

  /** Before the bodies are called, when it is too late for more steps. */
  seal(): void {
    this.#isSealed = true;
  }

  #checkUnsealed(what: Job | string): void {
    if (this.#isSealed) this.refuse(`${what} from within a body`, "Move it to record's own function");
  }

  refuse(what: string, remedy: string): never {
    throw new ExecPlaceError('UNSUPPORTED', `Cannot record ${what}. ${remedy}`);
  }

  /** Frees what it owns, after the launches submitted so far. */
  free(): void {
    for (const data of [...this.constants, ...this.temporaries]) this.#runtime.free(data);
  }
}
