import { ExecPlaceError } from '../../../native/errors.js';
import { show } from '../../../places/describing.js';
import type { Task } from '../../api/executors/executor.js';
import type { Action, Job } from '../../core/job.js';
import {
  actionFor,
  checkArgumentBytes,
  ExternalBody,
  type Protocol,
} from '../../work/tasks/external-body.js';
import type { Origin } from '../../work/tasks/submit-context.js';
import type { PythonBodyOptions, PythonValue } from './object.js';
import type { Reference } from './reference.js';
import { PythonThread } from './thread.js';
import { encode } from './wire.js';

/** A function that Python has made ready, and how handles cross for it. */
interface Prepared extends PythonBodyOptions {
  readonly name: string;
  readonly reference: Reference;
  /** Adds the handle's reference to the list. */
  tagOf(value: object, references: Reference[]): object | undefined;
  resultOf(reply: string): unknown;
}

/** A Python function as a task body. */
export class PythonBody<Result = PythonValue> extends ExternalBody<Result> {
  readonly #prepared: Prepared;
  readonly #references: Reference[] = [];
  readonly #protocol: Protocol;

  /** @internal */
  constructor(prepared: Prepared, values: readonly unknown[] = []) {
    super();
    this.#prepared = prepared;
    const text = JSON.stringify(encode(values, (value) => prepared.tagOf(value, this.#references)));
    checkArgumentBytes(Buffer.byteLength(text));

    const requestFor = (job: Job, thread: PythonThread, stream: bigint) =>
      `["run",${prepared.reference.id},${stream},${thread.tensorsOf(job)},${text}]`;
    this.#protocol = {
      name: prepared.name,
      call(job, origin, stream) {
        const thread = PythonThread.at(origin);
        return [thread.id, requestFor(job, thread, stream)];
      },
      callOnHost: (job, { runtime }) =>
        PythonThread.askAtHost(runtime, (thread) => requestFor(job, thread, 0n)),
      resultOf: prepared.resultOf,
    };
  }

  /** The same function, with these values after its tensors. They are taken now. */
  with(...values: (PythonValue | undefined)[]): PythonBody<Result> {
    return new PythonBody(this.#prepared, values);
  }

  /** @internal */
  submit(origin: Origin, accept: (action: Action) => Task<unknown>): Task<unknown> {
    origin.runtime.recording?.refuse(`${this}`, 'Submit it before or after graph.launch()');
    const { tensors } = this.#prepared;
    if (tensors === (origin.site ? 'numpy' : 'cupy')) {
      const where = origin.site?.station.place ?? 'the host place';
      throw new ExecPlaceError(
        'INVALID_ARGUMENT',
        `Cannot run ${this} at ${where}: ${tensors} has no arrays there`,
      );
    }
    const references = this.#references;
    if (references.some(({ isClosed }) => isClosed))
      throw new ExecPlaceError('CLOSED', `Cannot run ${this}: one of its values is closed`);

    const job = accept(actionFor(origin, this.#protocol)) as Job;
    if (references.length === 0) return job;
    for (const reference of references) reference.enterTask();
    job.whenDecided(() => {
      for (const reference of references) reference.leaveTask();
    });
    return job;
  }

  override toString(): string {
    return `the Python body ${show(this.#prepared.name)}`;
  }
}
