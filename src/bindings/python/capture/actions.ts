// What the jobs of a body with `capture: true` do.
import type { Action, Code, Job } from '../../../core/job.js';
import { PLANNED, type Planned, type PlanResult, RetryAfter } from '../../../core/plan-result.js';
import type { QueueCounters } from '../../../device/streams/queue-counters.js';
import type { ErrorScope } from '../../../support/failure.js';
import { LaneCall, type Protocol } from '../../../work/tasks/external-body.js';
import { delayForGets, describeTask, type GpuSubmitContext } from '../../../work/tasks/submit-context.js';
import type { BoundFunction } from '../function.js';
import { captureFor } from './cache.js';
import type { Capture } from './capture.js';
import { CapturedDescriptor } from './descriptor.js';
import { regionsOf, wholesOf } from './regions.js';
import { mayStayInPlace } from './variants.js';

/** The graph's result is that of the eager calls. */
const RETURNED_NONE: Planned = { kind: 'planned', result: null };

/** The action of a task. It is an eager call until its capture is warm, and from then on a graph's launch. */
export class CapturedCall implements Action {
  readonly counters: QueueCounters;
  readonly scope: ErrorScope | undefined;
  readonly code: Code;
  readonly launch: CapturedDescriptor;
  readonly #context: GpuSubmitContext;
  readonly #bound: BoundFunction;
  readonly #eager: Protocol;

  constructor(context: GpuSubmitContext, bound: BoundFunction, eager: Protocol) {
    this.counters = context.counters;
    this.scope = context.scope;
    this.code = bound.function;
    this.launch = new CapturedDescriptor(context, bound);
    this.#context = context;
    this.#bound = bound;
    this.#eager = eager;
  }

  precondition(job: Job): RetryAfter | undefined {
    return delayForGets(job, this.#context);
  }

  plan(job: Job): PlanResult {
    const context = this.#context;
    const { planner, tracer } = context.core;
    const { dataPlace } = context.tenant;
    const regions = regionsOf(job.declared, dataPlace);
    const capture = captureFor(context, this.#bound, job.declared, regions);
    if (!capture.isWarm)
      return capture.callEagerly(job, regions, () => new LaneCall(context, this.#eager).plan(job));

    const needs = planner.acquire(job.accesses, dataPlace, context);
    const variant = capture.variantFor(job, regions, false);
    if (variant instanceof RetryAfter) return variant;
    job.endsAt = capture.launch(job, regions, variant, needs);
    tracer?.planned('graph', job, this.launch.name, job.endsAt.timeline);
    return RETURNED_NONE;
  }

  describe(job: Job): string {
    return describeTask(job, this.launch.name);
  }
}

/** The action of one call of `warmUp`. */
export class WarmUp implements Action {
  readonly counters: QueueCounters;
  readonly code: Code;
  readonly #context: GpuSubmitContext;
  readonly #bound: BoundFunction;
  #capture: Capture | undefined;

  constructor(context: GpuSubmitContext, bound: BoundFunction) {
    this.counters = context.counters;
    this.code = bound.function;
    this.#context = context;
    this.#bound = bound;
  }

  plan(job: Job): PlanResult {
    const context = this.#context;
    const { dataPlace } = context.tenant;
    const regions = regionsOf(job.declared, dataPlace);
    this.#capture ??= captureFor(context, this.#bound, job.declared, regions);
    const capture = this.#capture;
    // Newer captures have pushed it out of the cache.
    if (!capture.isOpen) return PLANNED;
    if (!capture.isWarm) return new RetryAfter(capture.warmUpOnZeros(job.declared, regions));

    const kept = wholesOf(regions.filter(mayStayInPlace)).filter(({ data }) => !data.isClosed);
    context.core.planner.reserve(kept, dataPlace, context);
    const variant = capture.variantFor(job, regions, true);
    return variant instanceof RetryAfter ? variant : PLANNED;
  }

  describe(): string {
    return `The warmUp() of ${this.#bound.function}`;
  }
}
