import type { Core } from '../../core/core.js';
import type { Action, Job } from '../../core/job.js';
import type { KernelLaunch } from '../../core/launch.js';
import { PLANNED, type PlanResult } from '../../core/plan-result.js';
import type { KernelCode } from '../kernels/code.js';
import { KernelDescriptor } from '../kernels/kernel-descriptor.js';
import { describeTask } from '../tasks/submit-context.js';

export type FusedLaunchParts = Pick<Core, 'planner' | 'stats'>;

/** The action of a job that stands for the launches among its `parts`. Such a job never waits and never fails: they do. */
export class FusedLaunch implements Action {
  readonly launch: KernelDescriptor;
  readonly #core: FusedLaunchParts;

  constructor(
    core: FusedLaunchParts,
    kernel: KernelCode,
    { tenant, priority, geometry }: KernelLaunch,
    tasks: number,
  ) {
    this.launch = new KernelDescriptor(kernel.name, tenant, priority, kernel, geometry, tasks);
    this.#core = core;
  }

  plan(job: Job): PlanResult {
    const { launch } = this;
    const { planner, stats } = this.#core;
    const timeline = planner.beginLaunch(job, launch, launch);
    launch.encode(job.args, timeline.commands);
    job.endsAt = timeline.advanceOverGraph(launch.tasks);
    for (const { action, number } of job.parts as Job[]) {
      if (action.launch) timeline.log.add(action.launch, number, timeline.planned);
    }
    planner.commit(job.accesses, launch.tenant, job.endsAt);
    stats.fusedTasks += launch.tasks;
    return PLANNED;
  }

  describe(job: Job): string {
    return describeTask(job, this.launch.name);
  }
}
