// Starting after a caller's stream, and finishing into one.
import { checkOptions } from '../../../places/validation.js';
import type { Core } from '../../core/core.js';
import { type Action, Job } from '../../core/job.js';
import { awaiting, orRejection } from '../../core/order/await-guard.js';
import { waitForAll } from '../../core/order/deadlock.js';
import { checkStream, type ForeignStream, type StreamInterop } from '../../core/plan/stream-interop.js';
import { Continuation, type PlanResult, RetryAfter } from '../../core/plan-result.js';
import { SyncPointSet } from '../../device/streams/sync-point-set.js';
import { ROOT_SCOPE } from '../../support/failure.js';
import type { Admission } from '../submission/admission.js';
import type { StreamOptions } from './interop.js';

interface StreamServices {
  readonly core: Pick<Core, 'failures' | 'host' | 'interop' | 'sequencer' | 'startAfter' | 'whenRetired'>;
  readonly admission: Admission;
}

function checkCall(
  admission: Admission,
  call: string,
  stream: bigint,
  options: StreamOptions,
): ForeignStream {
  checkOptions(call, options, ['device']);
  admission.checkOpen();
  admission.sink.checkRunsNow(`${call}()`, 'Call it before or after graph.launch()');
  return checkStream(stream, options.device ?? 0);
}

export function startAfter(
  { core, admission }: StreamServices,
  stream: bigint,
  options: StreamOptions,
): void {
  core.startAfter(checkCall(admission, 'startAfter', stream, options));
}

export function finishInto(
  { core, admission }: StreamServices,
  stream: bigint,
  options: StreamOptions,
): Promise<void> {
  return orRejection(() => {
    const foreign = checkCall(admission, 'finishInto', stream, options);
    return awaiting(waitForAll('finishInto()', core), async () => {
      const { serial } = core.sequencer;
      const job = new Job(new FinishInto(core.interop, foreign, core.whenRetired()), []);
      admission.sink.submit(job);
      await job.done;
      core.failures.report(ROOT_SCOPE, serial);
    });
  });
}

/** Makes a foreign stream wait for the ends of all earlier jobs. It is a job so that the scheduler's close waits for it. */
class FinishInto implements Action {
  readonly #interop: StreamInterop;
  readonly #stream: ForeignStream;
  readonly #endsKnown: Promise<void>;
  #ends: SyncPointSet | undefined;

  constructor(interop: StreamInterop, stream: ForeignStream, ends: Promise<SyncPointSet>) {
    this.#interop = interop;
    this.#stream = stream;
    this.#endsKnown = ends.then((known) => {
      this.#ends = known;
    });
  }

  plan(): PlanResult {
    if (!this.#ends) return new RetryAfter(this.#endsKnown);
    // Each attempt makes a new set, which leaves out what has completed since the last.
    const needs = new SyncPointSet();
    needs.addAll(this.#ends);
    return new Continuation(this.#interop.makeWait(this.#stream, needs));
  }

  describe(): string {
    return 'The finishInto()';
  }
}
