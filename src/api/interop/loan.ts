// Lending data to another library. A loan is a job that keeps running until the program gives the data back.
import { ExecPlaceError } from '../../../native/errors.js';
import { ContextPlace } from '../../../places/context-place.js';
import { DataPlace } from '../../../places/data-place.js';
import { Described } from '../../../places/describing.js';
import { checkOptions, invalid } from '../../../places/validation.js';
import type { Core } from '../../core/core.js';
import { instanceFor, pendingGetsOf, watchInputs, wholeInstanceFor } from '../../core/data/accesses.js';
import type { ElementType } from '../../core/data/element-types.js';
import { DataAccess } from '../../core/data/logical-data.js';
import { inPieces } from '../../core/data/tiling.js';
import { checkAccess } from '../../core/data/usability.js';
import { type Action, Job } from '../../core/job.js';
import { awaiting, orRejection } from '../../core/order/await-guard.js';
import { checkStream, type ForeignStream } from '../../core/plan/stream-interop.js';
import { forData, type Requester } from '../../core/plan/transfers.js';
import { Continuation, type PlanResult, RetryAfter } from '../../core/plan-result.js';
import type { SyncPoint } from '../../device/streams/timeline.js';
import type { ErrorScope } from '../../support/failure.js';
import type { DeviceView } from '../../work/tasks/task.js';
import { viewOf } from '../../work/tasks/views.js';
import type { DataRegistry } from '../handles/registry.js';
import type { Admission } from '../submission/admission.js';
import type { JobSink } from '../submission/sink.js';
import type { LendOptions, Loan } from './interop.js';

type LoanParts = Pick<Core, 'interop' | 'placeRuntimes' | 'planner' | 'residency'>;

interface LoanServices {
  readonly core: LoanParts;
  readonly admission: Admission;
  readonly registry: DataRegistry;
}

/** One scheduler's loans. */
export class Loans {
  readonly #services: LoanServices;
  /** Those that are asked for or granted, and not given back. */
  readonly #open = new Set<Lending>();

  constructor(services: LoanServices) {
    this.#services = services;
  }

  lend(access: unknown, options: LendOptions): Promise<LoanHandle> {
    return orRejection(() => this.#lend(access, options));
  }

  #lend(access: unknown, options: LendOptions): Promise<LoanHandle> {
    const { core, admission, registry } = this.#services;
    if (!(access instanceof DataAccess) || !access.data.element)
      throw invalid("lend's argument", 'an access to data, such as x.read()', access);
    checkOptions('lend', options, ['stream']);
    admission.checkOpen();
    admission.sink.checkRunsNow(`a loan of ${access.data}`, 'Lend it after graph.launch()');
    checkAccess(registry, access, true);

    const { data, mode } = access;
    const named = access.at ?? data.adoptedPlace;
    const stream = options.stream === undefined ? undefined : checkStream(options.stream, named?.device ?? 0);
    const at = named ?? DataPlace.device(stream?.device ?? 0);
    const placed = new DataAccess(data, mode, at);
    core.residency.checkFit(`The loan of ${data}`, [placed], at);
    return new Lending(core, this.#open, placed, stream).submit(admission.sink);
  }

  /** The scheduler's close cannot wait for a loan, which may never end, and must not free its memory. */
  checkNoneOpen(): void {
    for (const { access } of this.#open) {
      const message = `Cannot close the scheduler: ${access.data} is on loan. Close the loan first`;
      throw new ExecPlaceError('BUSY', message);
    }
  }
}

/** The action of one loan. */
export class Lending implements Action {
  readonly isOpenEnded = true;
  readonly scope: ErrorScope | undefined;
  readonly access: DataAccess;
  readonly at: DataPlace;
  readonly stream: ForeignStream | undefined;
  readonly #core: LoanParts;
  readonly #openLoans: Set<Lending>;
  #grant: (loan: LoanHandle) => void = () => {};
  /** Set while the borrower has the data. It takes the end of the borrower's work on the GPU. */
  #end: ((usedUntil: Promise<SyncPoint | undefined>) => void) | undefined;

  constructor(
    core: LoanParts,
    openLoans: Set<Lending>,
    access: DataAccess,
    stream: ForeignStream | undefined,
  ) {
    this.scope = access.data.scope;
    this.access = access;
    this.at = access.at as DataPlace;
    this.stream = stream;
    this.#core = core;
    this.#openLoans = openLoans;
  }

  /** Resolves when the loan is granted. */
  submit(sink: JobSink): Promise<LoanHandle> {
    const job = new Job(this, inPieces([this.access]));
    return awaiting({ what: job, jobs: [job] }, () => this.#submit(job, sink));
  }

  #submit(job: Job, sink: JobSink): Promise<LoanHandle> {
    this.access.data.markWritten();
    this.#openLoans.add(this);
    return new Promise((resolve, reject) => {
      this.#grant = resolve;
      job.onOutcome(() => {
        this.#openLoans.delete(this);
        // A failure after the grant is left for dependents and `wait()` to report.
        if (!job.hasStarted) job.done.catch(reject);
      });
      sink.submit(job);
    });
  }

  get isOut(): boolean {
    return this.#end !== undefined;
  }

  plan(job: Job): PlanResult {
    const { access, at, stream } = this;
    const gets = access.writes ? pendingGetsOf(job.accesses, at) : undefined;
    if (gets) return new RetryAfter(gets);

    const { interop, planner, residency } = this.#core;
    const needs = planner.acquire(job.accesses, at, this.#requester());
    const ordered = stream
      ? interop.makeWait(stream, needs, wholeInstanceFor(access, at)?.block)
      : needs.completion();
    return new Continuation(
      this.#lendAfter(job, ordered).finally(residency.retain(job.accesses, at, 'open')),
    );
  }

  #requester(): Requester {
    const { device } = this.at;
    if (device === undefined) return forData;
    return { tenant: this.#core.placeRuntimes.at(ContextPlace.ofDevice(device)).tenant(0), priority: 0 };
  }

  /** Grants the loan, waits until it is given back, and then commits the borrower's access. */
  async #lendAfter(job: Job, ordered: Promise<unknown>): Promise<void> {
    const { at } = this;
    const { accesses } = job;
    const findFailure = watchInputs(accesses, at);
    await ordered;
    const early = findFailure();
    if (early) throw early;

    job.start();
    const usedUntil = await new Promise<SyncPoint | undefined>((resolve) => {
      this.#end = resolve;
      this.#grant(new LoanHandle(this));
    });
    if (!this.access.writes) {
      for (const { data } of accesses) data.coherence.commitRead(usedUntil);
      for (const piece of job.links?.subPieces ?? []) piece.coherence.commitRead(usedUntil);
      return;
    }
    // A loan with a stream is granted before its input is complete, so that may have failed since.
    const late = findFailure();
    for (const access of accesses)
      access.coherence.commitUnorderedWrite(
        instanceFor(access, at),
        usedUntil,
        this.#requester().tenant?.ref,
      );
    if (late) throw late;
  }

  /** If the driver cannot order work after the borrower's stream, the loan fails as a task would. */
  giveBack(): void {
    const end = this.#end;
    if (!end) return;
    this.#end = undefined;
    this.#openLoans.delete(this);
    end(new Promise((resolve) => resolve(this.stream && this.#core.interop.pointAfter(this.stream))));
  }

  describe(): string {
    return `The loan of ${this.access.data}`;
  }
}

/** The object behind `Loan`. Its own properties are those of a view, so it can be spread or adopted as it is. */
export class LoanHandle extends Described implements Loan {
  readonly pointer: bigint;
  readonly dtype: ElementType;
  readonly shape: readonly number[];
  readonly strides: readonly number[];
  readonly byteLength: number;
  readonly #lending: Lending;

  constructor(lending: Lending) {
    super();
    const view = viewOf(lending.access, lending.at) as DeviceView;
    this.pointer = view.pointer;
    this.dtype = view.dtype;
    this.shape = view.shape;
    this.strides = view.strides;
    this.byteLength = view.byteLength;
    this.#lending = lending;
  }

  checkOpen(): Lending {
    if (this.#lending.isOut) return this.#lending;
    throw new ExecPlaceError('CLOSED', `Cannot use ${this}: it was given back`);
  }

  close(): void {
    this.#lending.giveBack();
  }

  [Symbol.dispose](): void {
    this.close();
  }

  override toString(): string {
    return `the loan of ${this.#lending.access.data}`;
  }
}
