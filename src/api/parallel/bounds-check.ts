// With `debug`, a loop's kernel notes its first index that is out of bounds, and touches nothing with it. A trap would
// cost the process its GPU. Here the note becomes an ordinary failure.
import { addon } from '../../../native/binding.js';
import { ExecPlaceError } from '../../../native/errors.js';
import { DataPlace } from '../../../places/data-place.js';
import { addressFor, watchInputs } from '../../core/data/coherence.js';
import { checkElement } from '../../core/data/element-types.js';
import { DataAccess, hiddenData } from '../../core/data/logical-data.js';
import { type Action, Job } from '../../core/job.js';
import { forData } from '../../core/plan/transfers.js';
import { Bookkeeping } from '../../work/tasks/bookkeeping.js';
import type { Task } from '../executors/executor.js';
import type { Runtime } from '../runtime.js';
import type { ScopeState } from '../submission/scope-state.js';
import type { Binding } from './bindings.js';

const host = DataPlace.host();

/** As in the prelude's `Report`. */
const REPORT_LENGTH = 6;

export class BoundsCheck {
  readonly report: DataAccess;
  readonly #runtime: Runtime;
  readonly #bindings: readonly Binding[];

  constructor(runtime: Runtime, bindings: readonly Binding[]) {
    const data = hiddenData(runtime, checkElement('int64'), REPORT_LENGTH);
    data.fill = [0, 0];
    this.report = new DataAccess(data, 'readWrite', undefined);
    this.#runtime = runtime;
    this.#bindings = bindings;
  }

  /** Checks a task that has just been admitted: now, or after each launch of its recording. */
  follow(task: Task<unknown>, scope: ScopeState | undefined): Job[] {
    const { planner, recording, sequencer } = this.#runtime;
    const { data } = this.report;
    if (!recording) {
      const job = this.#submitAfter(task as Job, (task as Job).accesses, scope);
      this.#runtime.free(data);
      return [job];
    }
    recording.constants.add(data);
    const clearing = new Bookkeeping(() => {
      planner.replace(data, undefined);
      data.fill = [0, 0];
    });
    recording.sequels.push((launch) => {
      const withoutReports = launch.accesses.filter((access) => !recording.constants.has(access.data));
      const job = this.#submitAfter(launch, withoutReports, undefined);
      sequencer.submit(clearing.jobFor(data));
      return job;
    });
    return [];
  }

  /** The job holds the task's dependents until the report is read, and poisons its outputs if it fails. */
  #submitAfter(task: Job, accesses: readonly DataAccess[], scope: ScopeState | undefined): Job {
    const action: Action = {
      // It takes no room at any place, but a job needs a tally to be cancelled.
      tally: { undecided: 0, cancelled: 0, allowance: 0 },
      account: scope,
      obstacle: () => undefined,
      plan: (job) => this.#plan(job),
      describe: () => task.toString(),
    };
    const outputs = accesses.filter(({ writes }) => writes);
    const job = new Job(action, [
      this.report,
      ...outputs.map(({ data }) => new DataAccess(data, 'write', undefined)),
    ]);
    scope?.add(job);
    this.#runtime.sequencer.submit(job);
    task.whenDecided(() => {
      if (task.cancellation) job.answerEarly(task.cancellation);
    });
    return job;
  }

  #plan(job: Job): Promise<void> {
    const { planner } = this.#runtime;
    const reading = [new DataAccess(this.report.data, 'read', host)];
    const needs = planner.acquire(reading, host, forData).completion();
    const findFailure = watchInputs(reading, host);
    job.hasStarted = true;
    return needs
      .then(() => {
        const failure = findFailure();
        if (failure) throw failure;
        this.#judge(addressFor(reading[0] as DataAccess, host));
      })
      .finally(planner.pin(reading, host, 'brief'));
  }

  #judge(address: number): void {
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
