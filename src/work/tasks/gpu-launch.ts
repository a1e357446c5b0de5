import type { Geometry } from '../../../native/commands.js';
import type { Action, Job } from '../../core/job.js';
import { PLANNED, type PlanResult, RetryAfter } from '../../core/plan-result.js';
import type { QueueCounters } from '../../device/streams/queue-counters.js';
import type { ErrorScope } from '../../support/failure.js';
import type { KernelCode } from '../kernels/code.js';
import { KernelDescriptor } from '../kernels/kernel-descriptor.js';
import { delayForGets, describeTask, type GpuSubmitContext } from './submit-context.js';

/** The action of a kernel's launch at a GPU place. `plan` is the eager path, for a launch that goes into no graph. */
export class GpuLaunch implements Action {
  readonly counters: QueueCounters;
  readonly scope: ErrorScope | undefined;
  readonly launch: KernelDescriptor;
  readonly code: KernelCode;
  readonly geometry: Geometry;
  readonly givenName: string | undefined;
  readonly #context: GpuSubmitContext;

  constructor(context: GpuSubmitContext, kernel: KernelCode, geometry: Geometry, name: string | undefined) {
    const { counters, scope, tenant, priority } = context;
    this.counters = counters;
    this.scope = scope;
    this.launch = new KernelDescriptor(name ?? kernel.name, tenant, priority, kernel, geometry);
    this.code = kernel;
    this.geometry = geometry;
    this.givenName = name;
    this.#context = context;
  }

  precondition(job: Job): RetryAfter | undefined {
    const loading = this.launch.load();
    return loading === undefined ? delayForGets(job, this.#context) : new RetryAfter(loading);
  }

  plan(job: Job): PlanResult {
    const { launch } = this;
    const context = this.#context;
    const { planner, tracer } = context.core;
    const timeline = planner.beginLaunch(job, context, launch);
    launch.encode(job.args, timeline.commands);
    job.endsAt = timeline.advance();
    timeline.log.add(launch, job.number, timeline.planned);
    planner.commit(job.accesses, context.tenant, job.endsAt);
    tracer?.planned('kernel', job, launch.name, timeline);
    return PLANNED;
  }

  onAwaited(job: Job): void {
    this.#context.core.sequencer.onAwaited(job);
  }

  describe(job: Job): string {
    return describeTask(job, this.launch.name);
  }
}
