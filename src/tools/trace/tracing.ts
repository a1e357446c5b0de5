import { addon } from '../../../native/binding.js';
import { ExecPlaceError } from '../../../native/errors.js';
import { Described } from '../../../places/describing.js';
import { checkBoolean, checkInteger, checkOptions, invalid } from '../../../places/validation.js';
import { Scheduler } from '../../api/scheduler.js';
import { Workspace } from '../../api/workspace.js';
import type { Core } from '../../core/core.js';
import { awaiting } from '../../core/order/await-guard.js';
import { waitForAll } from '../../core/order/deadlock.js';
import { Collector } from './collector.js';
import type { Trace, TraceOptions, Tracing } from './trace.js';
import { TraceHandle } from './trace-handle.js';

type Parts = Pick<Core, 'drain' | 'host' | 'sequencer' | 'startTracing' | 'tracer'>;

const DEFAULT_MAX_SPANS = 250_000;

/** Times the tasks that are submitted from now on, and the copies. Automatic replay pauses meanwhile. */
export function startTrace(scheduler: Scheduler, options: TraceOptions = {}): Tracing {
  if (!(scheduler instanceof Scheduler))
    throw invalid("startTrace's first argument", 'a Scheduler', scheduler, Workspace);
  checkOptions('startTrace', options, ['nvtx', 'maxSpans']);
  const nvtx = checkBoolean('nvtx', options.nvtx ?? false);
  const maxSpans = checkInteger('maxSpans', options.maxSpans ?? DEFAULT_MAX_SPANS, 1);
  const { core, admission } = scheduler.runtime;
  admission.checkOpen();
  if (core.tracer)
    throw new ExecPlaceError(
      'BUSY',
      'The scheduler is already being traced. Await the stop() of that trace first',
    );
  return new TracingHandle(core, maxSpans, nvtx && addon.hasProfiler());
}

/** The object behind `Tracing`. */
class TracingHandle extends Described implements Tracing {
  readonly #core: Parts;
  readonly #collector: Collector;
  #trace: Promise<Trace> | undefined;

  constructor(core: Parts, maxSpans: number, hasRanges: boolean) {
    super();
    this.#core = core;
    this.#collector = core.startTracing((firstSerial) => new Collector(firstSerial, maxSpans, hasRanges));
  }

  stop(): Promise<Trace> {
    const finish = async () => {
      this.#trace ??= this.#finish();
      return this.#trace;
    };
    const core = this.#core;
    return core.tracer === this.#collector
      ? awaiting(waitForAll("a trace's stop()", core), finish)
      : finish();
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.stop();
  }

  async #finish(): Promise<Trace> {
    const core = this.#core;
    this.#collector.lastSerial = core.sequencer.serial;
    await core.drain();
    core.tracer = undefined;
    return new TraceHandle(this.#collector.take());
  }

  override toString(): string {
    return this.#trace ? 'a stopped trace' : 'a running trace';
  }
}
