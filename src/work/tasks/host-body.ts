import { constants } from 'node:buffer';
import { ExecPlaceError } from '../../../native/errors.js';
import { DataPlace } from '../../../places/data-place.js';
import { wholeInstanceFor } from '../../core/data/accesses.js';
import type { ElementArray } from '../../core/data/element-types.js';
import type { DataAccess } from '../../core/data/logical-data.js';
import type { Job } from '../../core/job.js';
import { abortError } from '../../core/order/abort.js';
import { CallerContext, RunningBody } from '../../core/order/running-bodies.js';
import { HostTask } from './host-task.js';
import { type Body, type SubmitContext, thrownByBody } from './submit-context.js';
import type { HostTaskContext } from './task.js';

/** A typed array has a greatest length, which before Node.js 22 is 4 GiB. */
export function checkViewable({ data: { whole: data } }: DataAccess): void {
  if (data.bytes <= constants.MAX_LENGTH) return;
  const remedy = 'Use get() with offset and length, or launch a kernel';
  throw new ExecPlaceError(
    'UNSUPPORTED',
    `A host body cannot view ${data}: Node.js allows ${constants.MAX_LENGTH} bytes. ${remedy}`,
  );
}

/** The action of a JavaScript body at the host place. */
export class HostBody extends HostTask {
  readonly #body: Body;
  readonly #caller = new CallerContext();

  constructor(context: SubmitContext, body: Body) {
    super(context, body.name);
    this.#body = body;
  }

  protected async execute(job: Job): Promise<unknown> {
    const body = this.#body;
    const views = job.declared.map(arrayOf);
    const { core, signals } = this.context;
    try {
      const call = () => body(views as never, new BodyContext(signals) as never);
      return await this.#caller.runInAsyncScope(() => new RunningBody(job, core).run(call));
    } catch (cause) {
      // A function that is given an aborted signal throws its reason, or in Node.js an AbortError with that as its cause.
      const aborted = signals.find(
        ({ aborted, reason }) => aborted && [cause, (cause as Error)?.cause].includes(reason),
      );
      throw aborted ? abortError(aborted) : thrownByBody(cause);
    }
  }
}

/** It makes its signal only when asked, since most bodies never ask. */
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

function arrayOf(access: DataAccess): ElementArray | undefined {
  const { element, whole, offset, bytes } = access.data;
  if (!element) return undefined;
  const buffer = wholeInstanceFor(access, DataPlace.host())?.block.view(whole.bytes);
  return buffer ? new element.array(buffer, offset, bytes / element.bytes) : new element.array(0);
}
