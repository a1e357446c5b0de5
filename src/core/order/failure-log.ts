import { ExecPlaceError, sameCauseAs } from '../../../native/errors.js';
import { type Account, Failure, SCHEDULER } from '../../support/failure.js';
import type { Job } from '../job.js';

const MOST_LISTED = 9;

/** A failure that an account's next `wait()` reports, if that comes after `serial`. */
interface Entry {
  readonly failure: Failure;
  readonly account: Account;
  readonly serial: number;
  readonly error: ExecPlaceError;
}

const isNews = ({ failure, account }: Entry) => !failure.knownTo.has(account);

/** The failures that have yet to reach the program. */
export class FailureLog {
  /** Until anything has, no data needs a look for poison. */
  hasEverFailed = false;
  readonly #entries = new Map<Account, Entry[]>();
  #count = 0;
  #pruneAt = 64;

  /** Without a job, it is the scheduler's own. */
  record(error: ExecPlaceError, job?: Job): Failure {
    const failure = new Failure(error, job?.serial ?? 0, job?.account ?? SCHEDULER);
    this.hasEverFailed = true;
    this.#enter({ failure, account: failure.account, serial: failure.serial, error });
    return failure;
  }

  /** The job has fallen to another's failure. If that was in another scope, its own has to hear of it too. */
  note(failure: Failure, job: Pick<Job, 'account' | 'serial'>): void {
    const { account, serial } = job;
    if (failure.notedBy.has(account)) return;
    this.#enter({
      failure,
      account,
      serial,
      error: failure.serial === 0 ? failure.error : failure.errorFor(`${job}`),
    });
  }

  #enter(entry: Entry): void {
    const { failure, account } = entry;
    failure.notedBy.add(account);
    if (!isNews(entry)) return;
    // A server may handle each failure through `done`, and never call `wait()`.
    if (++this.#count >= this.#pruneAt) {
      this.#count = [...this.#entries.keys()].reduce((count: number, each) => count + this.#prune(each), 0);
      this.#pruneAt = 2 * this.#count + 64;
    }
    const entries = this.#entries.get(account) ?? [];
    entries.push(entry);
    this.#entries.set(account, entries);
  }

  /** Returns how many are left. */
  #prune(account: Account): number {
    const left = this.#entries.get(account)?.filter(isNews) ?? [];
    if (left.length > 0) this.#entries.set(account, left);
    else this.#entries.delete(account);
    return left.length;
  }

  /** Throws, once, what failed up to `serial` and has not reached the account. Undefined stands for every account. */
  report(account: Account | undefined, serial: number): void {
    const accounts = account ? [account] : [...this.#entries.keys()];
    const due = accounts
      .flatMap((each) => this.#entries.get(each) ?? [])
      .filter((entry) => entry.serial <= serial && isNews(entry));
    for (const entry of due) entry.failure.knownTo.add(entry.account);
    for (const each of accounts) this.#prune(each);

    const [first, ...others] = new Set(due.sort((a, b) => a.serial - b.serial).map(({ error }) => error));
    if (!first) return;
    if (others.length === 0) throw first;
    const listed = others.slice(0, MOST_LISTED).map((error) => `\n  ${error.message}`);
    const message = `${first.message}\n${others.length} more failed:${listed.join('')}${others.length > MOST_LISTED ? '\n  …' : ''}`;
    throw new ExecPlaceError(first.code, message, sameCauseAs(first));
  }
}
