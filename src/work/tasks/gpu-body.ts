import { addon, type Handle, type StreamInfo } from '../../../native/binding.js';
import { callSynchronously } from '../../../places/validation.js';
import type { DataAccess } from '../../core/data/logical-data.js';
import type { Action, Job } from '../../core/job.js';
import type { BodyLaunch } from '../../core/launch.js';
import { CallerContext } from '../../core/order/running-bodies.js';
import { Continuation, type PlanResult, type RetryAfter } from '../../core/plan-result.js';
import type { Tenant } from '../../device/streams/place-runtime.js';
import type { QueueCounters } from '../../device/streams/queue-counters.js';
import type { Named } from '../../device/streams/task-log.js';
import type { SyncPoint } from '../../device/streams/timeline.js';
import type { ErrorScope } from '../../support/failure.js';
import {
  type Body,
  delayForGets,
  describeTask,
  type GpuSubmitContext,
  thrownByBody,
} from './submit-context.js';
import { type Views, viewsOf } from './views.js';

/** The launch descriptor of a function that enqueues work on the stream that it is given. */
export class BodyDescriptor implements BodyLaunch {
  readonly kind = 'body';
  readonly name: string;
  readonly tenant: Tenant;
  readonly priority: number;
  readonly #body: Body;
  readonly #caller = new CallerContext();

  constructor({ name, tenant, priority }: GpuSubmitContext, ownName: string, body: Body) {
    this.name = name ?? ownName;
    this.tenant = tenant;
    this.priority = priority;
    this.#body = body;
  }

  /** The place must be active. */
  call(views: Views, stream: bigint): unknown {
    const body = this.#body;
    try {
      return this.#caller.run(() => body(views as never, { stream, place: this.tenant.place } as never));
    } catch (cause) {
      throw thrownByBody(cause);
    }
  }

  capture(declared: readonly DataAccess[], stream: StreamInfo): Handle<'capture'> {
    const { place, dataPlace } = this.tenant;
    const views = viewsOf(declared, dataPlace);
    const enqueue = () => void callSynchronously('its body', () => this.call(views, stream.address));
    return place.enter('its body', () => addon.capture(stream.handle, enqueue));
  }
}

/** For a body in any language, once it is numbered on a timeline. From then on it cannot be cancelled. */
export function commitBody(
  job: Job,
  body: Named,
  { core, tenant }: GpuSubmitContext,
  point: SyncPoint,
): void {
  job.endsAt = point;
  point.timeline.log.add(body, job.number, point.position);
  job.start();
  core.planner.commit(job.accesses, tenant, point);
}

/** The action of a JavaScript body at a GPU place. */
export class GpuBody implements Action {
  readonly counters: QueueCounters;
  readonly scope: ErrorScope | undefined;
  readonly launch: BodyDescriptor;
  readonly #context: GpuSubmitContext;

  constructor(context: GpuSubmitContext, body: Body) {
    this.counters = context.counters;
    this.scope = context.scope;
    this.launch = new BodyDescriptor(context, body.name, body);
    this.#context = context;
  }

  precondition(job: Job): RetryAfter | undefined {
    return delayForGets(job, this.#context);
  }

  plan(job: Job): PlanResult {
    const { launch } = this;
    const context = this.#context;
    const { planner, tracer } = context.core;
    const { place, dataPlace } = context.tenant;
    const timeline = planner.begin(job, context);
    const views = viewsOf(job.declared, dataPlace);
    // The lane hands the stream over once it has issued the waits that the body's work must follow.
    const { point, granted } = timeline.handOver();
    commitBody(job, launch, context, point);
    tracer?.planned('JavaScript body', job, launch.name, timeline);

    const enter = () => place.enter('its body', () => launch.call(views, timeline.stream));
    const call = () => {
      try {
        if (point.failure) throw point.failure;
        return tracer ? tracer.callGpuBody(job, launch.name, enter) : enter();
      } finally {
        // At once, so that the lane makes this stream's next body ready while other streams' bodies run.
        timeline.handBack();
      }
    };
    return new Continuation(granted.then(place.kind === 'green' ? () => place.withLock(call) : call));
  }

  describe(job: Job): string {
    return describeTask(job, this.launch.name);
  }
}
