import { ExecPlaceError, sameCauseAs } from '../../../native/errors.js';
import { type ErrorScope, Failure, ROOT_SCOPE } from '../../support/failure.js';
import type { Job } from '../job.js';

const MOST_LISTED = 9;

/** A failure for one scope to report, in its first `wait()` that is called after job number `serial`. */
interface Entry {
  readonly failure: Failure;
  readonly scope: ErrorScope;
  readonly serial: number;
  readonly error: ExecPlaceError;
}

const isUnreported = ({ failure, scope }: Entry) => !failure.reportedTo.has(scope);

/** The failures that the program has not seen yet. */
export class FailureLog {
  /** Until something has failed, planning skips the checks for poison and cancellation. */
  hasEverFailed = false;
  readonly #entries = new Map<ErrorScope, Entry[]>();
  #count = 0;
  #pruneAt = 64;
  readonly #onFault: () => void;

  /** `onFault` is told of each failure that is a `DEVICE_FAULT`. */
  constructor(onFault: () => void) {
    this.#onFault = onFault;
  }

  /** Logs a new failure. Without a job it is a lane's or the allocator's, and belongs to the root scope. */
  record(error: ExecPlaceError, job?: Job): Failure {
    const failure = new Failure(error, job?.serial ?? 0, job?.scope ?? ROOT_SCOPE);
    this.hasEverFailed = true;
    if (error.code === 'DEVICE_FAULT') this.#onFault();
    this.#add({ failure, scope: failure.scope, serial: failure.serial, error });
    return failure;
  }

  /** Logs that a job has failed because of an earlier failure, unless the job's scope has that failure already. */
  recordDependent(failure: Failure, job: Pick<Job, 'scope' | 'serial'>): void {
    const { scope, serial } = job;
    if (failure.loggedFor.has(scope)) return;
    this.#add({
      failure,
      scope,
      serial,
      error: failure.serial === 0 ? failure.error : failure.errorFor(`${job}`),
    });
  }

  #add(entry: Entry): void {
    const { failure, scope } = entry;
    failure.loggedFor.add(scope);
    if (!isUnreported(entry)) return;
    // A server may handle each failure through `done` and never call `wait()`, so the log prunes itself as it grows.
    if (++this.#count >= this.#pruneAt) {
      this.#count = [...this.#entries.keys()].reduce((count: number, each) => count + this.#prune(each), 0);
      this.#pruneAt = 2 * this.#count + 64;
    }
    const entries = this.#entries.get(scope) ?? [];
    entries.push(entry);
    this.#entries.set(scope, entries);
  }

  /** Drops the scope's reported entries, and returns how many are left. */
  #prune(scope: ErrorScope): number {
    const left = this.#entries.get(scope)?.filter(isUnreported) ?? [];
    if (left.length > 0) this.#entries.set(scope, left);
    else this.#entries.delete(scope);
    return left.length;
  }

  /** Throws the scope's unreported failures up to `serial`, as one error. Undefined stands for every scope. */
  report(scope: ErrorScope | undefined, serial: number): void {
    if (!this.hasEverFailed) return;
    const scopes = scope ? [scope] : [...this.#entries.keys()];
    const due = scopes
      .flatMap((each) => this.#entries.get(each) ?? [])
      .filter((entry) => entry.serial <= serial && isUnreported(entry));
    for (const entry of due) entry.failure.reportedTo.add(entry.scope);
    for (const each of scopes) this.#prune(each);

    const [first, ...others] = new Set(due.sort((a, b) => a.serial - b.serial).map(({ error }) => error));
    if (!first) return;
    if (others.length === 0) throw first;
    const listed = others.slice(0, MOST_LISTED).map((error) => `\n  ${error.message}`);
    const message = `${first.message}\n${others.length} more failed:${listed.join('')}${others.length > MOST_LISTED ? '\n  …' : ''}`;
    throw new ExecPlaceError(first.code, message, sameCauseAs(first));
  }
}
