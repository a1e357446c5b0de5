// Bodies in C and Python. At a GPU place the lane calls them, and JavaScript only gets their reply.
import { MOST_ARGUMENT_BYTES } from '../../../native/commands.js';
import { ExecPlaceError } from '../../../native/errors.js';
import type { ContextPlace } from '../../../places/context-place.js';
import { Described } from '../../../places/describing.js';
import type { Action, Code, Job } from '../../core/job.js';
import { Continuation, type RetryAfter } from '../../core/plan-result.js';
import type { QueueCounters } from '../../device/streams/queue-counters.js';
import type { ErrorScope } from '../../support/failure.js';
import { BodyDescriptor, commitBody } from './gpu-body.js';
import { HostTask } from './host-task.js';
import { delayForGets, describeTask, type GpuSubmitContext, type SubmitContext } from './submit-context.js';
import type { GpuTaskContext } from './task.js';
import type { Views } from './views.js';

declare const resultType: unique symbol;

/** What `run` takes in place of a function. */
export abstract class ExternalBody<Result = unknown> extends Described {
  declare readonly [resultType]: Result;

  /** @internal */
  abstract get protocol(): Protocol;
}

/** How a body in another language is called. The *callee* is the native object that takes its requests. */
export interface Protocol {
  readonly name: string;
  /** What cannot be closed until the body's tasks have run. */
  readonly code?: Code;
  /** Set for a body whose work is captured once, and then launched as a graph. */
  readonly capturing?: Capturing | undefined;
  /** Refuses a task before it is submitted. */
  check?(context: SubmitContext): void;
  onSubmitted?(job: Job): void;
  /** The request for a lane to pass on. The job's data has its memory by now. */
  requestOnLane(
    job: Job,
    context: GpuSubmitContext,
    stream: bigint,
  ): [callee: number, request: Uint8Array | string];
  callOnHost(job: Job, context: SubmitContext): Promise<string>;
  /** Calls the body on this thread, for a capture. A body with neither this nor `capturing` cannot be recorded. */
  readonly callNow?: (views: Views, place: ContextPlace, stream: bigint) => void;
  resultOf(reply: string): unknown;
}

export interface Capturing {
  actionToRun(context: GpuSubmitContext): Action;
  /** The action of a job that has no accesses but the declared ones, and captures the body for those. */
  actionToWarmUp(context: GpuSubmitContext): Action;
}

export function checkArgumentBytes(bytes: number): void {
  if (bytes <= MOST_ARGUMENT_BYTES) return;
  const message = `A body's arguments may take ${MOST_ARGUMENT_BYTES} bytes, and these take ${bytes}`;
  throw new ExecPlaceError('INVALID_ARGUMENT', `${message}. Pass them as data`);
}

/** Any callee reports a failure with a reply that starts with `!`. This throws it. */
export function checkReply(reply: string): string {
  if (reply.startsWith('!')) throw new ExecPlaceError('TASK_FAILED', reply.slice(1));
  return reply;
}

/** The action of an external body at a GPU place. */
export class LaneCall implements Action {
  readonly counters: QueueCounters;
  readonly scope: ErrorScope | undefined;
  readonly code: Code | undefined;
  readonly launch: BodyDescriptor | undefined;
  readonly name: string;
  readonly #context: GpuSubmitContext;
  readonly #protocol: Protocol;

  constructor(context: GpuSubmitContext, protocol: Protocol) {
    const { name, callNow } = protocol;
    this.counters = context.counters;
    this.scope = context.scope;
    this.code = protocol.code;
    this.launch =
      callNow &&
      new BodyDescriptor(context, name, (views: Views, { stream }: GpuTaskContext) =>
        callNow(views, context.tenant.place, stream),
      );
    this.name = context.name ?? name;
    this.#context = context;
    this.#protocol = protocol;
  }

  precondition(job: Job): RetryAfter | undefined {
    return delayForGets(job, this.#context);
  }

  plan(job: Job): Continuation {
    const context = this.#context;
    const { planner, residency, tracer } = context.core;
    const timeline = planner.begin(job, context);
    const { point, reply } = timeline.call(...this.#protocol.requestOnLane(job, context, timeline.stream));
    commitBody(job, this, context, point);
    tracer?.planned('native body', job, this.name, timeline);
    // An eviction tells Python to forget the block, and that message must not overtake this request.
    const release = residency.retain(job.accesses, context.tenant.dataPlace, 'brief');
    return new Continuation(
      reply.then((text) => {
        release();
        if (point.failure) throw point.failure;
        return this.#protocol.resultOf(text);
      }),
    );
  }

  describe(job: Job): string {
    return describeTask(job, this.name);
  }
}

/** The action of an external body at the host place. */
export class HostCall extends HostTask {
  readonly code: Code | undefined;
  readonly #protocol: Protocol;

  constructor(context: SubmitContext, protocol: Protocol) {
    super(context, protocol.name);
    this.code = protocol.code;
    this.#protocol = protocol;
  }

  protected async execute(job: Job): Promise<unknown> {
    return this.#protocol.resultOf(await this.#protocol.callOnHost(job, this.context));
  }
}
