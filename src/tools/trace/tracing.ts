import { addon } from '../../../native/binding.js';
import { ExecPlaceError } from '../../../native/errors.js';
import { Described } from '../../../places/describing.js';
import { checkBoolean, checkInteger, checkOptions, invalid } from '../../../places/validation.js';
import type { Runtime } from '../../api/runtime.js';
import { Scheduler } from '../../api/scheduler.js';
import { checkMayAwaitAll } from '../../core/order/deadlock.js';
import { Collector } from './collector.js';
import type { Trace, TraceOptions, Tracing } from './trace.js';
import { TraceHandle } from './trace-handle.js';

const USUAL_MAX_SPANS = 250_000;

/** Times the tasks that are submitted from now on, and the copies. Automatic replay pauses meanwhile. */
export function startTrace(scheduler: Scheduler, options: TraceOptions = {}): Tracing {
  if (!(scheduler instanceof Scheduler))
    throw invalid("startTrace's first argument", 'a Scheduler', scheduler);
  checkOptions('startTrace', options, ['nvtx', 'maxSpans']);
  const nvtx = checkBoolean('nvtx', options.nvtx ?? false);
  const maxSpans = checkInteger('maxSpans', options.maxSpans ?? USUAL_MAX_SPANS, 1);
  const { runtime } = scheduler;
  runtime.checkOpen();
  if (runtime.engine.tracer)
    throw new ExecPlaceError(
      'BUSY',
      'The scheduler is already being traced. Await the stop() of that trace first',
    );
  return new TracingHandle(runtime, maxSpans, nvtx && addon.hasProfiler());
}

/** The object behind `Tracing`. */
class TracingHandle extends Described implements Tracing {
  readonly #runtime: Runtime;
  readonly #collector: Collector;
  #trace: Promise<Trace> | undefined;

  constructor(runtime: Runtime, maxSpans: number, hasRanges: boolean) {
    super();
    runtime.sequencer.closeWindow();
    this.#runtime = runtime;
    this.#collector = new Collector(runtime.sequencer.serial + 1, maxSpans, hasRanges);
    runtime.engine.tracer = this.#collector;
  }

  async stop(): Promise<Trace> {
    const runtime = this.#runtime;
    if (runtime.engine.tracer === this.#collector) checkMayAwaitAll("a trace's stop()", runtime);
    this.#trace ??= this.#finish();
    return this.#trace;
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.stop();
  }

  async #finish(): Promise<Trace> {
    const runtime = this.#runtime;
    this.#collector.lastSerial = runtime.sequencer.serial;
    await runtime.drain();
    runtime.engine.tracer = undefined;
    return new TraceHandle(this.#collector.take());
  }

  override toString(): string {
    return this.#trace ? 'a stopped trace' : 'a running trace';
  }
}
