// Tasks at the host place.
import { constants } from 'node:buffer';
import { addon, type Handle, type HostKernelInfo } from '../../../native/binding.js';
import { CommandWriter, type Geometry } from '../../../native/commands.js';
import { ExecPlaceError } from '../../../native/errors.js';
import { DataPlace } from '../../../places/data-place.js';
import type { HostTaskContext } from '../../api/executors/executor.js';
import { commitLateWrite, copyFor, watchInputs, wholeCopyFor } from '../../core/data/coherence.js';
import type { ElementArray } from '../../core/data/element-types.js';
import type { DataAccess } from '../../core/data/logical-data.js';
import type { Action, Job, Tally } from '../../core/job.js';
import { abortion } from '../../core/order/abort.js';
import { runHostBody } from '../../core/order/deadlock.js';
import type { Account } from '../../support/failure.js';
import { endOfLongTurn } from '../../support/turn.js';
import { writeArguments } from '../kernels/arguments.js';
import type { KernelCode } from '../kernels/code.js';
import { isEmpty } from '../kernels/geometry.js';
import { type Body, describeTask, type Origin, pendingGets, thrownByBody } from './submit-context.js';

const host = DataPlace.host();

export abstract class HostAction implements Action {
  readonly tally: Tally;
  readonly account: Account | undefined;
  protected readonly origin: Origin;
  readonly #name: string;

  constructor(origin: Origin, ownName: string) {
    this.tally = origin.tally;
    this.account = origin.scope;
    this.origin = origin;
    this.#name = origin.name ?? ownName;
  }

  protected abstract execute(job: Job): Promise<unknown>;

  obstacle(job: Job): Promise<unknown> | undefined {
    return pendingGets(job, this.origin);
  }

  plan(job: Job): Promise<unknown> {
    const { planner } = this.origin.runtime;
    const needs = planner.acquire(job.accesses, host, this.origin).completion();
    return this.#runAfter(job, needs).finally(planner.pin(job.accesses, host, 'brief'));
  }

  async #runAfter(job: Job, needs: Promise<unknown>): Promise<unknown> {
    const { accesses } = job;
    const findFailure = watchInputs(accesses, host);
    await needs;
    const failure = findFailure();
    if (failure) throw failure;

    const start = async () => {
      await endOfLongTurn();
      if (job.cancellation) throw job.cancellation;
      job.hasStarted = true;
      for (const access of accesses) {
        if (access.writes) commitLateWrite(access.data, copyFor(access, host), undefined, undefined);
      }
      // The copies that have just gone stale may be what another task is waiting for.
      this.origin.runtime.sequencer.retryStarved();
      const { tracer } = this.origin.runtime.engine;
      return tracer ? tracer.runOnHost(job, this.#name, () => this.execute(job)) : this.execute(job);
    };
    return this.origin.runtime.hostQueue.add(start, { priority: this.origin.priority });
  }

  describe(job: Job): string {
    return describeTask(job, this.#name);
  }
}

class BodyContext implements HostTaskContext {
  readonly #signals: readonly AbortSignal[];
  #signal: AbortSignal | undefined;

  constructor(signals: readonly AbortSignal[]) {
    this.#signals = signals;
  }

  get signal(): AbortSignal {
    const [only, other] = this.#signals;
    this.#signal ??= other ? AbortSignal.any([...this.#signals]) : (only ?? new AbortController().signal);
    return this.#signal;
  }
}

/** A typed array has a greatest length, which before Node.js 22 is 4 GiB. */
export function checkViewable({ data: { whole: data } }: DataAccess): void {
  if (data.bytes <= constants.MAX_LENGTH) return;
  const remedy = 'Use get() with offset and length, or launch a kernel';
  throw new ExecPlaceError(
    'UNSUPPORTED',
    `A host body cannot view ${data}: Node.js allows ${constants.MAX_LENGTH} bytes. ${remedy}`,
  );
}

export class HostBody extends HostAction {
  readonly #body: Body;

  constructor(origin: Origin, body: Body) {
    super(origin, body.name);
    this.#body = body;
  }

  protected async execute(job: Job): Promise<unknown> {
    const body = this.#body;
    const views = job.declared.map(viewOf);
    const { runtime, signals } = this.origin;
    try {
      return await runHostBody(job, runtime, () => body(views as never, new BodyContext(signals) as never));
    } catch (cause) {
      // What was given the signal throws its reason, or in Node.js an AbortError with that as the cause.
      const heeded = signals.find(
        ({ aborted, reason }) => aborted && [cause, (cause as Error)?.cause].includes(reason),
      );
      throw heeded ? abortion(heeded) : thrownByBody(cause);
    }
  }
}

function viewOf(access: DataAccess): ElementArray | undefined {
  const { element, whole, offset, bytes } = access.data;
  if (!element) return undefined;
  const buffer = wholeCopyFor(access, host)?.block.view(whole.bytes);
  return buffer ? new element.array(buffer, offset, bytes / element.bytes) : new element.array(0);
}

export class HostLaunch extends HostAction {
  readonly code: KernelCode;
  readonly geometry: Geometry;

  constructor(origin: Origin, kernel: KernelCode, geometry: Geometry) {
    super(origin, kernel.name);
    kernel.sourceForHost();
    this.code = kernel;
    this.geometry = geometry;
  }

  override obstacle(job: Job): Promise<unknown> | undefined {
    return this.code.onHost ? super.obstacle(job) : this.code.buildForHost();
  }

  protected async execute({ accesses, values }: Job): Promise<void> {
    if (isEmpty(this.geometry)) return;
    const { handle } = this.code.onHost as HostKernelInfo;
    const commands = new CommandWriter();
    const start = commands.launch(0, this.geometry, this.code.signature);
    writeArguments(this.code.signature, values, host, commands.words, start);
    await addon.runOnHost(handle, commands.written, slabsOf(accesses));
  }
}

/** For a native thread to hold while it uses them, in case this Worker is terminated. */
export function slabsOf(accesses: readonly DataAccess[]): Handle<'slab'>[] {
  return accesses.flatMap((access) => copyFor(access, host)?.block.slab.info.handle ?? []);
}
