// With `debug`, a loop's kernel writes its first index that is out of bounds into a report, and skips that access. A trap
// would cost the process its GPU. The job here reads the report, and turns it into an ordinary failure.
import { addon } from '../../../native/binding.js';
import { ExecPlaceError } from '../../../native/errors.js';
import { DataPlace } from '../../../places/data-place.js';
import type { Core } from '../../core/core.js';
import { addressFor, watchInputs } from '../../core/data/accesses.js';
import { checkElement } from '../../core/data/element-types.js';
import { DataAccess } from '../../core/data/logical-data.js';
import { type Action, Job } from '../../core/job.js';
import { forData } from '../../core/plan/transfers.js';
import { Continuation, type PlanResult } from '../../core/plan-result.js';
import type { Task } from '../../work/tasks/task.js';
import type { DataRegistry } from '../handles/registry.js';
import type { Admission } from '../submission/admission.js';
import type { FollowUp, TaskContext } from '../submission/sink.js';
import type { Binding } from './bindings.js';

export interface BoundsCheckServices {
  readonly core: Pick<Core, 'planner' | 'residency'>;
  readonly admission: Admission;
  readonly registry: DataRegistry;
}

const host = DataPlace.host();

/** The number of fields in the prelude's `Report`. */
const REPORT_LENGTH = 6;

export class BoundsCheck {
  readonly report: DataAccess;
  readonly #services: BoundsCheckServices;
  readonly #bindings: readonly Binding[];

  constructor(services: BoundsCheckServices, bindings: readonly Binding[]) {
    const data = services.registry.createHidden(checkElement('int64'), REPORT_LENGTH);
    data.coherence.reset([0, 0]);
    this.report = new DataAccess(data, 'readWrite');
    this.#services = services;
    this.#bindings = bindings;
  }

  /** Has the report read after each run of a task that was just admitted. Returns the jobs that this has made so far. */
  follow(task: Task<unknown>, context: TaskContext): Job[] {
    return this.#services.admission.sink.followTask(task, context, this.report.data, this.#submitAfter);
  }

  /** The job writes the task's outputs. So it blocks their readers until the report is read, and poisons them if it fails. */
  readonly #submitAfter: FollowUp = (run, accesses, scope) => {
    const action: Action = {
      scope,
      plan: (job) => this.#plan(job),
      describe: () => run.toString(),
    };
    const outputs = accesses.filter(({ writes }) => writes);
    const job = new Job(action, [this.report, ...outputs.map(({ data }) => new DataAccess(data, 'write'))]);
    scope?.add(job);
    this.#services.admission.sink.submit(job);
    return job;
  };

  #plan(job: Job): PlanResult {
    const { planner, residency } = this.#services.core;
    const reading = [new DataAccess(this.report.data, 'read', host)];
    const needs = planner.acquire(reading, host, forData).completion();
    const findFailure = watchInputs(reading, host);
    job.start();
    const checked = needs.then(() => {
      const failure = findFailure();
      if (failure) throw failure;
      this.#throwIfReported(addressFor(reading[0] as DataAccess, host));
    });
    return new Continuation(checked.finally(residency.retain(reading, host, 'brief')));
  }

  #throwIfReported(address: number): void {
    const words = new BigInt64Array(REPORT_LENGTH);
    addon.copyOut(address, words);
    const [argument, axis, index, first, end] = words;
    const binding = this.#bindings[Number(argument) - 1];
    if (!binding) return;
    const which =
      axis === -1n ? `${binding.name}[${index}]` : `index ${index} on axis ${axis} of ${binding.name}`;
    throw new ExecPlaceError(
      'TASK_FAILED',
      `${which} is out of bounds: it may use [${first}, ${end}) of ${binding.access?.data}`,
    );
  }
}
