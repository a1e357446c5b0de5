// Bodies that are not JavaScript. At a GPU place the lane calls them, and JavaScript only hears how they ended.
import { MOST_ARGUMENT_BYTES } from '../../../native/commands.js';
import { ExecPlaceError } from '../../../native/errors.js';
import { Described } from '../../../places/describing.js';
import type { Task } from '../../api/executors/executor.js';
import type { Action, Job, Tally } from '../../core/job.js';
import type { Account } from '../../support/failure.js';
import { commitBody, type GpuOrigin } from './gpu-actions.js';
import { HostAction } from './host-actions.js';
import { describeTask, type Origin, pendingGets } from './submit-context.js';

declare const resultType: unique symbol;

/** What `run` takes in place of a function. */
export abstract class ExternalBody<Result = unknown> extends Described {
  declare readonly [resultType]: Result;

  /** @internal `accept` checks the accesses, and submits or records a job with this action. */
  abstract submit(origin: Origin, accept: (action: Action) => Task<unknown>): Task<unknown>;
}

export function checkArgumentBytes(bytes: number): void {
  if (bytes <= MOST_ARGUMENT_BYTES) return;
  const message = `A body's arguments may take ${MOST_ARGUMENT_BYTES} bytes, and these take ${bytes}`;
  throw new ExecPlaceError('INVALID_ARGUMENT', `${message}. Pass them as data`);
}

/** Throws the failure that any callee may reply with. */
export function checkReply(reply: string): string {
  if (reply.startsWith('!')) throw new ExecPlaceError('TASK_FAILED', reply.slice(1));
  return reply;
}

/** How one body talks to its callee. */
export interface Protocol {
  readonly name: string;
  /** The job's data has its blocks. */
  call(job: Job, origin: GpuOrigin, stream: bigint): [callee: number, request: Uint8Array | string];
  callOnHost(job: Job, origin: Origin): Promise<string>;
  resultOf(reply: string): unknown;
}

export function actionFor(origin: Origin, protocol: Protocol): Action {
  return origin.site ? new LaneCall(origin as GpuOrigin, protocol) : new HostCall(origin, protocol);
}

class LaneCall implements Action {
  readonly tally: Tally;
  readonly account: Account | undefined;
  readonly #origin: GpuOrigin;
  readonly #protocol: Protocol;

  constructor(origin: GpuOrigin, protocol: Protocol) {
    this.tally = origin.tally;
    this.account = origin.scope;
    this.#origin = origin;
    this.#protocol = protocol;
  }

  obstacle(job: Job): Promise<unknown> | undefined {
    return pendingGets(job, this.#origin);
  }

  plan(job: Job): Promise<unknown> {
    const origin = this.#origin;
    const { engine, planner } = origin.runtime;
    const track = planner.begin(job, origin);
    const { mark, reply } = track.call(...this.#protocol.call(job, origin, track.stream));
    commitBody(job, this, origin, mark);
    engine.tracer?.planned('native body', job, this.name, track);
    // Python is told to forget an evicted block, which must not overtake this request.
    const unpin = planner.pin(job.accesses, origin.site.dataPlace, 'brief');
    return reply.then((text) => {
      unpin();
      if (mark.failure) throw mark.failure;
      return this.#protocol.resultOf(text);
    });
  }

  get name(): string {
    return this.#origin.name ?? this.#protocol.name;
  }

  describe(job: Job): string {
    return describeTask(job, this.name);
  }
}

class HostCall extends HostAction {
  readonly #protocol: Protocol;

  constructor(origin: Origin, protocol: Protocol) {
    super(origin, protocol.name);
    this.#protocol = protocol;
  }

  protected async execute(job: Job): Promise<unknown> {
    return this.#protocol.resultOf(await this.#protocol.callOnHost(job, this.origin));
  }
}
