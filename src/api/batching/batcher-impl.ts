// Not the global clock and timers, which a user's tests may fake.
import { performance } from 'node:perf_hooks';
import { clearTimeout, setTimeout } from 'node:timers';
import { ExecPlaceError, explained, hasCode } from '../../../native/errors.js';
import { once } from '../../../places/closing.js';
import { Described, show } from '../../../places/describing.js';
import { checkOptions, invalid } from '../../../places/validation.js';
import type { Core } from '../../core/core.js';
import { abortError, checkSignal } from '../../core/order/abort.js';
import { awaiting, orRejection } from '../../core/order/await-guard.js';
import type { Wait } from '../../core/order/deadlock.js';
import { CallerContext } from '../../core/order/running-bodies.js';
import { endOfLongTurn } from '../../support/turn.js';
import { type Outcome, outcomeOf } from '../pipeline/outcome.js';
import { Scope, type ScopeServices } from '../scope.js';
import type { Batcher, BatcherOptions, RunOptions } from './batcher.js';
import type { Batchers, OpenBatcher } from './batchers.js';
import { Inputs } from './inputs.js';
import { type Contents, checkOutput, rowOf } from './outputs.js';
import { PendingRequest, RequestQueue } from './request-queue.js';
import { type BatcherSettings, checkBatcherSettings } from './settings.js';

type BatcherServices = ScopeServices & { readonly core: Pick<Core, 'host'>; readonly batchers: Batchers };

/** One batch runs on the GPU while this thread answers the one before and prepares the next. */
const MOST_IN_FLIGHT = 2;

const RESOLVED = Promise.resolve();

/**
 * The object behind `Batcher`. A full batch goes out while fewer than two are in flight. A partial one goes out only when
 * none is, since it could not start before then, and may grow meanwhile.
 */
export class BatcherImpl<Request, Result> extends Described implements Batcher<Request, Result>, OpenBatcher {
  readonly #services: BatcherServices;
  readonly #settings: BatcherSettings;
  readonly #label: string;
  readonly #inputs: Inputs;
  readonly #callback: (batch: never, scope: Scope) => unknown;
  /** A batch belongs to no one request, so the callback gets the async context in which the batcher was made. */
  readonly #maker = new CallerContext();
  /** A host body that awaits the batcher gives up its slot, which a batch may need. The jobs are not known by then. */
  readonly #wait: Wait;
  readonly #queue = new RequestQueue();
  #inFlight = 0;
  #isOpen = true;
  #isDispatchDue = false;
  #delay: NodeJS.Timeout | undefined;
  #onDrained: (() => void) | undefined;

  constructor(
    services: BatcherServices,
    options: BatcherOptions,
    callback: (batch: never, scope: Scope) => unknown,
  ) {
    super();
    this.#services = services;
    this.#settings = checkBatcherSettings(options);
    this.#label = this.name === undefined ? 'the batcher' : `the batcher ${show(this.name)}`;
    this.#inputs = new Inputs(this.#label, options.input);
    if (typeof callback !== 'function') throw invalid("A batcher's callback", 'a function', callback);
    this.#callback = callback;
    this.#wait = { what: this.#label, range: { covers: () => false, runner: services.core } };
    services.batchers.open.add(this);
  }

  get name(): string | undefined {
    return this.#settings.name;
  }

  get queueLength(): number {
    return this.#queue.length;
  }

  run(request: Request, options: RunOptions = {}): Promise<Result> {
    const { admission, batchers } = this.#services;
    admission.sink.checkRunsNow("a batcher's request", 'Submit its tasks in the recording instead');
    try {
      return awaiting(this.#wait, () => this.#enqueue(request, options)) as Promise<Result>;
    } catch (error) {
      const code = error instanceof ExecPlaceError ? error.code : 'INVALID_ARGUMENT';
      for (const observer of batchers.observers) observer.onRefusal(this, code);
      return Promise.reject(error);
    }
  }

  #enqueue(input: Request, options: RunOptions): Promise<Contents> {
    checkOptions('batcher.run', options, ['signal']);
    const signal = checkSignal(options.signal);
    this.#services.admission.checkOpen();
    if (!this.#isOpen) throw new ExecPlaceError('CLOSED', `Cannot use ${this}: it is closed`);
    if (signal?.aborted) throw this.#aborted(abortError(signal));
    const { queueLimit } = this.#settings;
    if (this.#queue.length >= queueLimit) {
      throw new ExecPlaceError(
        'QUEUE_FULL',
        `Cannot queue a request to ${this}: ${queueLimit} are waiting, which is its queueLimit. Try again later`,
      );
    }

    const request = new PendingRequest(this.#inputs.copy(input));
    this.#queue.push(request);
    if (signal) request.watch(signal, (error) => this.#cancel(request, error));
    this.#dispatchSoon();
    return request.result;
  }

  #cancel(request: PendingRequest, error: ExecPlaceError): void {
    this.#queue.remove(request);
    request.reject(this.#aborted(error));
    // The delay may have been for this request.
    this.#dispatchSoon();
  }

  #aborted(error: ExecPlaceError): ExecPlaceError {
    return explained(`A request to ${this} was aborted`, error);
  }

  /**
   * A tick that a microtask asks for follows all the microtasks. So the requests of one turn join, as do those of all the
   * callers that one batch's results resume, and yet a lone request does not wait for the event loop.
   */
  #dispatchSoon(after = RESOLVED): void {
    if (this.#isDispatchDue) return;
    this.#isDispatchDue = true;
    after.then(() => process.nextTick(this.#dispatch));
  }

  /** Sends the batches that there is room for. */
  readonly #dispatch = (): void => {
    const queue = this.#queue;
    const { maxBatch, maxDelayMs } = this.#settings;
    this.#isDispatchDue = false;
    clearTimeout(this.#delay);
    while (queue.length >= maxBatch && this.#inFlight < MOST_IN_FLIGHT) this.#send(queue.take(maxBatch));
    if (this.#inFlight > 0) return;

    const { oldest } = queue;
    const delayMs = oldest && this.#isOpen ? oldest.arrival + maxDelayMs - performance.now() : 0;
    if (!oldest) this.#onDrained?.();
    else if (delayMs > 0) this.#delay = setTimeout(() => this.#dispatchSoon(), Math.ceil(delayMs));
    else this.#send(queue.take(maxBatch));
  };

  #send(requests: readonly PendingRequest[]): void {
    const { batchers, core } = this.#services;
    const { maxBatch, priority } = this.#settings;
    const size = Math.min(nextPowerOfTwo(requests.length), maxBatch);
    for (const observer of batchers.observers) observer.onBatch(this, size, waitsOf(requests));

    this.#inFlight++;
    const scope = new Scope(this.#services, { priority });
    const callback = this.#callback;
    const rows = requests.map((request) => request.rows);
    const submit = () =>
      checkOutput(this.#label, callback(this.#inputs.stack(scope, rows, size) as never, scope), size);
    this.#maker.run(() => outcomeOf(scope, submit)).then((outcome) => this.#answer(requests, size, outcome));
    // Flush now, so that the GPU starts on this batch before stacking the next one occupies this thread.
    core.sequencer.flush();
  }

  #answer(requests: readonly PendingRequest[], size: number, outcome: Outcome): void {
    this.#inFlight--;
    requests.forEach((request, row) => {
      if ('result' in outcome) request.resolve(rowOf(outcome.result as Contents, row, size));
      else request.reject(outcome.error);
    });
    if ('error' in outcome && hasCode(outcome.error, 'DEVICE_FAULT')) this.#queue.rejectAll(outcome.error);
    // Batches that never wait for the GPU would otherwise keep timers and I/O out until the queue was empty.
    this.#dispatchSoon(this.#queue.length > 0 ? endOfLongTurn() : undefined);
  }

  close(): Promise<void> {
    return orRejection(() => {
      this.#services.admission.sink.checkRunsNow('the close() of a batcher', 'Close it after the graph');
      return awaiting(this.#wait, this.#drain);
    });
  }

  readonly #drain = once(async () => {
    this.#isOpen = false;
    await new Promise<void>((resolve) => {
      this.#onDrained = resolve;
      this.#dispatchSoon();
    });
    this.#services.batchers.open.delete(this);
  });

  shutDown(): void {
    const message = `The scheduler was closed while this request waited in ${this}. Await the batcher's close() first`;
    this.#queue.rejectAll(new ExecPlaceError('CLOSED', message));
    this.#drain();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  override toString(): string {
    return this.#label;
  }
}

const nextPowerOfTwo = (count: number): number => 2 ** (32 - Math.clz32(count - 1));

function waitsOf(requests: readonly PendingRequest[]): number[] {
  const now = performance.now();
  return requests.map(({ arrival }) => now - arrival);
}
