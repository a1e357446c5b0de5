// Lending data to another library. A loan is a job that stays undecided until it is given back.
import { ExecPlaceError } from '../../../native/errors.js';
import { ContextPlace } from '../../../places/context-place.js';
import { DataPlace } from '../../../places/data-place.js';
import { Described } from '../../../places/describing.js';
import { checkOptions, invalid } from '../../../places/validation.js';
import {
  commitLateWrite,
  copyFor,
  pendingReadsOf,
  watchInputs,
  wholeCopyFor,
} from '../../core/data/coherence.js';
import type { ElementType } from '../../core/data/element-types.js';
import { DataAccess } from '../../core/data/logical-data.js';
import { inPieces } from '../../core/data/tiling.js';
import { checkAccess } from '../../core/data/usability.js';
import { type Action, Job } from '../../core/job.js';
import { checkMayAwait } from '../../core/order/deadlock.js';
import { checkStream, type ForeignStream } from '../../core/plan/stream-interop.js';
import { forData, type Requester } from '../../core/plan/transfers.js';
import type { Mark } from '../../device/streams/mark.js';
import type { Account } from '../../support/failure.js';
import { viewOf } from '../../work/tasks/views.js';
import type { DeviceView } from '../executors/executor.js';
import type { Runtime } from '../runtime.js';
import type { LendOptions, Loan } from './interop.js';

export async function lend(runtime: Runtime, access: unknown, options: LendOptions): Promise<LoanHandle> {
  if (!(access instanceof DataAccess) || !access.data.element)
    throw invalid("lend's argument", 'an access to data, such as x.read()', access);
  checkOptions('lend', options, ['stream']);
  runtime.checkOpen();
  runtime.recording?.refuse(`a loan of ${access.data}`, 'Lend it after graph.launch()');
  checkAccess(runtime, access, true);

  const { data, mode } = access;
  const named = access.at ?? data.home?.block.place;
  const stream = options.stream === undefined ? undefined : checkStream(options.stream, named?.device ?? 0);
  const at = named ?? DataPlace.device(stream?.device ?? 0);
  const placed = new DataAccess(data, mode, at);
  runtime.memory.limits.checkFit(`The loan of ${data}`, [placed], at);
  return new Lending(runtime, placed, stream).submit();
}

export class Lending implements Action {
  readonly tally = undefined;
  readonly isOpenEnded = true;
  readonly account: Account | undefined;
  readonly access: DataAccess;
  readonly at: DataPlace;
  readonly stream: ForeignStream | undefined;
  readonly #runtime: Runtime;
  #grant: (loan: LoanHandle) => void = () => {};
  /** Set while the loan is out. */
  #end: ((used: Promise<Mark | undefined>) => void) | undefined;

  constructor(runtime: Runtime, access: DataAccess, stream: ForeignStream | undefined) {
    this.account = access.data.scope;
    this.access = access;
    this.at = access.at as DataPlace;
    this.stream = stream;
    this.#runtime = runtime;
  }

  submit(): Promise<LoanHandle> {
    const { loans, sequencer } = this.#runtime;
    const job = new Job(this, inPieces([this.access]));
    checkMayAwait(job, [job]);
    this.access.data.markWritten();
    loans.add(this);
    return new Promise((resolve, reject) => {
      this.#grant = resolve;
      job.whenDecided(() => {
        loans.delete(this);
        // After the grant, a failure is for dependents and `wait()` to report.
        if (!job.hasStarted) job.done.catch(reject);
      });
      sequencer.submit(job);
    });
  }

  get isOut(): boolean {
    return this.#end !== undefined;
  }

  obstacle({ accesses }: Job): Promise<void> | undefined {
    return this.access.writes ? pendingReadsOf(accesses, this.at) : undefined;
  }

  plan(job: Job): Promise<void> {
    const { access, at, stream } = this;
    const { border, planner } = this.#runtime;
    const needs = planner.acquire(job.accesses, at, this.#requester());
    const ordered = stream
      ? border.makeWait(stream, needs, wholeCopyFor(access, at)?.block)
      : needs.completion();
    return this.#serve(job, ordered).finally(planner.pin(job.accesses, at, 'open'));
  }

  #requester(): Requester {
    const { device } = this.at;
    if (device === undefined) return forData;
    return { site: this.#runtime.stations.at(ContextPlace.ofDevice(device)).site(0), priority: 0 };
  }

  async #serve(job: Job, ordered: Promise<unknown>): Promise<void> {
    const { at } = this;
    const { accesses } = job;
    const findFailure = watchInputs(accesses, at);
    await ordered;
    const early = findFailure();
    if (early) throw early;

    job.hasStarted = true;
    const used = await new Promise<Mark | undefined>((resolve) => {
      this.#end = resolve;
      this.#grant(new LoanHandle(this));
    });
    if (!this.access.writes) {
      for (const { data } of accesses) data.readers.add(used);
      for (const piece of job.hold?.heirs ?? []) piece.readers.add(used);
      return;
    }
    // With a stream, the loan began before its input was complete.
    const late = findFailure();
    for (const access of accesses)
      commitLateWrite(access.data, copyFor(access, at), used, this.#requester().site);
    if (late) throw late;
  }

  /** If the stream cannot be followed, the loan fails as a task would. */
  giveBack(): void {
    const end = this.#end;
    if (!end) return;
    this.#end = undefined;
    this.#runtime.loans.delete(this);
    end(new Promise((resolve) => resolve(this.stream && this.#runtime.border.markAfter(this.stream))));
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

  checkOut(): Lending {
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
