import type { ContextPlace } from '../../../places/context-place.js';
import { LOWEST_RANK } from '../../device/streams/precedence.js';
import type { PlaceStats } from '../../support/stats.js';
import { Account, Cohort, type CohortList } from './account.js';

/** The host takes any priority. Its accounts have the levels of a GPU, so that they are few. */
const HIGHEST_HOST_PRIORITY = 5;

/** Beyond this many closed places, the figures of the earliest are added to `EARLIER_PLACES`. */
const MOST_CLOSED_PLACES = 64;

export const EARLIER_PLACES = 'earlier places';

/** What the ledger uses of a `Tenant`. */
interface Holder {
  readonly place: ContextPlace;
  readonly rank: number;
}

/** The accounts under one title. A place that has the title of a closed one continues its page. */
class Page {
  readonly title: string;
  readonly accounts = new Map<number, Account>();
  place: WeakRef<ContextPlace> | undefined = undefined;

  constructor(title: string) {
    this.title = title;
  }
}

/** One scheduler's accounts, by place and priority. */
export class Ledger implements CohortList {
  window = 0;
  readonly #host = new Page('the host place');
  readonly #choices = new Page('a choice of places');
  readonly #earlier = new Page(EARLIER_PLACES);
  readonly #byTitle = new Map<string, Page>();
  readonly #byPlace = new WeakMap<ContextPlace, Page>();
  /** Those that had waiting tasks at the latest `#settle`, and all that are newer. */
  #cohorts: Cohort[] = [];
  #settleAt = 0;

  at({ place, rank }: Holder): Account {
    return this.#accountIn(this.#byPlace.get(place) ?? this.#openPage(place), rank);
  }

  atHost(priority: number): Account {
    return this.#accountIn(this.#host, Math.min(Math.max(priority, LOWEST_RANK), HIGHEST_HOST_PRIORITY));
  }

  /** For tasks with a choice of places, until one takes them. */
  unplaced(rank: number): Account {
    return this.#accountIn(this.#choices, rank);
  }

  /** `at`, but it opens no account. */
  find({ place, rank }: Holder): Account | undefined {
    return this.#byPlace.get(place)?.accounts.get(rank);
  }

  #accountIn({ accounts }: Page, priority: number): Account {
    let account = accounts.get(priority);
    if (account === undefined) {
      account = new Account(this, priority);
      accounts.set(priority, account);
    }
    return account;
  }

  #openPage(place: ContextPlace): Page {
    const title = place.titled((name) => name);
    const page = this.#byTitle.get(title) ?? new Page(title);
    page.place = new WeakRef(place);
    this.#byTitle.set(title, page);
    this.#byPlace.set(place, page);
    this.#settle();
    const busy = new Set(this.#cohorts.map(({ account }) => account));
    const finished = [...this.#byTitle.values()].filter(
      (each) =>
        !each.place?.deref()?.isOpen && ![...each.accounts.values()].some((account) => busy.has(account)),
    );
    for (const earliest of finished.slice(0, -MOST_CLOSED_PLACES)) this.#fold(earliest);
    return page;
  }

  #fold({ title, accounts, place }: Page): void {
    for (const { priority, done, failed, gpuMs } of accounts.values()) {
      const sum = this.#accountIn(this.#earlier, priority);
      sum.done += done;
      sum.failed += failed;
      sum.gpuMs += gpuMs;
    }
    this.#byTitle.delete(title);
    // A place that is still closing may yet be given a task that had a choice.
    this.#byPlace.delete(place?.deref() as ContextPlace);
  }

  open(account: Account, since: number): Cohort {
    if (this.#cohorts.length >= this.#settleAt) this.#settle();
    const cohort = new Cohort(account, since);
    this.#cohorts.push(cohort);
    return cohort;
  }

  /** Without a reader this runs whenever the list has doubled, so its cost for each cohort is constant. */
  #settle(): void {
    for (const cohort of this.#cohorts) cohort.settle();
    this.#cohorts = this.#cohorts.filter(({ waiting }) => waiting > 0);
    this.#settleAt = 2 * this.#cohorts.length + 8;
    // No account may go on with a cohort that was dropped.
    this.window++;
  }

  read(): PlaceStats[] {
    this.#settle();
    const rows = new Map<Account, PlaceStats>();
    for (const { title, accounts } of [this.#host, ...this.#byTitle.values(), this.#choices, this.#earlier]) {
      for (const account of [...accounts.values()].sort((a, b) => a.priority - b.priority)) {
        const { priority, done, failed, gpuMs } = account;
        rows.set(account, { place: title, priority, waiting: 0, done, failed, oldestMs: 0, gpuMs });
      }
    }
    const now = performance.now();
    for (const { account, waiting, since } of this.#cohorts) {
      const row = rows.get(account) as PlaceStats;
      row.waiting += waiting;
      row.oldestMs = Math.max(row.oldestMs, now - since);
    }
    return [...rows.values()];
  }
}
