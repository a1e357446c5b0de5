import { LRUCache } from 'lru-cache';
import type { Core } from '../../core/core.js';
import { Job } from '../../core/job.js';
import type { LaunchBuffer } from '../../core/order/sequencer.js';
import type { Tenant } from '../../device/streams/place-runtime.js';
import { bytesOf, mixIn } from '../../support/hash.js';
import { isEqualGeometry } from '../kernels/geometry.js';
import type { FusedKernel, FusedKernels } from './fused-kernels.js';
import { FusedLaunch, type FusedLaunchParts } from './fused-launch.js';
import { argumentsOf, type Fusion } from './fusion.js';
import { encodeRun, type PlannedGroup, planRun } from './run-plan.js';
import { isPlainLoop, iterationsOf, type PlainLaunch } from './stage.js';

type Parts = FusedLaunchParts & Pick<Core, 'sequencer' | 'tracer'>;

/** In jobs. */
const LONGEST_RUN = 96;
const MOST_PLANS = 256;

const OWN_ARGUMENTS = [0];

/** A planned group, and what its earlier rounds have found. */
interface KnownGroup extends PlannedGroup {
  kernel: FusedKernel | undefined;
  readonly actions: WeakMap<Tenant, FusedLaunch>;
}

/**
 * The entry to automatic fusion. It collects each run of loops, and passes on one job for every group whose fused kernel
 * is loaded. All other jobs go on as they are, to replay if that is on.
 */
export class Fuser implements LaunchBuffer {
  readonly #core: Parts;
  readonly #kernels: FusedKernels;
  readonly #next: LaunchBuffer | undefined;
  /** By the hash of their codes. */
  readonly #plans = new LRUCache<number, { codes: Uint8Array; groups: readonly KnownGroup[] }>({
    maxSize: MOST_PLANS,
    sizeCalculation: () => 1,
  });
  /** It starts with a loop. */
  #run: Job[] = [];
  /** Set once a job that was passed on has not retired. The jobs behind it may be blocked, so each goes on by itself. */
  #isStalled = false;

  constructor(core: Parts, kernels: FusedKernels, next: LaunchBuffer | undefined) {
    this.#core = core;
    this.#kernels = kernels;
    this.#next = next;
  }

  get isEmpty(): boolean {
    return this.#run.length === 0 && (this.#next?.isEmpty ?? true);
  }

  accepts(job: Job): boolean {
    return this.#next ? this.#next.accepts(job) : this.#isLoop(job) || job.action.onlyFrees === true;
  }

  /** A trace wants each task's own time. */
  #isLoop({ action: { launch }, namesDataPlace }: Job): boolean {
    return isPlainLoop(launch) && launch.isReplayable && !namesDataPlace && !this.#core.tracer;
  }

  add(job: Job): boolean {
    const isLoop = this.#isLoop(job);
    if (!isLoop && this.#run.length === 0 && this.#next) return this.#next.add(job);

    this.#isStalled = false;
    const continuesRun = this.#continuesRun(job, isLoop);
    if (!continuesRun) this.#sendAll();
    if (this.#isStalled || !(continuesRun || isLoop)) this.#passOn(job);
    else if (this.#run.push(job) > LONGEST_RUN) this.#send(this.#lengthOfWholeRounds());
    return !this.#isStalled;
  }

  /** A close continues any run, and a loop one of its own tenant and priority. */
  #continuesRun({ action: { launch } }: Job, isLoop: boolean): boolean {
    if (this.#run.length === 0) return false;
    if (launch === undefined) return true;
    const { tenant, priority } = (this.#run[0] as Job).action.launch as PlainLaunch;
    return isLoop && launch.tenant === tenant && launch.priority === priority;
  }

  /** The last position at which the run's first kernel comes again, unless that would leave most of the run. */
  #lengthOfWholeRounds(): number {
    const kernelAt = (job: Job | undefined) => (job?.action.launch as PlainLaunch | undefined)?.kernel;
    const first = kernelAt(this.#run[0]);
    const length = this.#run.findLastIndex((job) => kernelAt(job) === first);
    return length >= LONGEST_RUN / 2 ? length : this.#run.length;
  }

  flushAheadOf(job: Job): void {
    this.#sendAll();
    this.#next?.flushAheadOf(job);
  }

  flush(): void {
    this.#sendAll();
    this.#next?.flush();
  }

  onYield(): void {
    this.#sendAll();
    this.#next?.onYield();
  }

  onAwaited(job: Job): void {
    this.#next?.onAwaited(job);
  }

  #sendAll(): void {
    this.#isStalled = false;
    if (this.#run.length > 0) this.#send(this.#run.length);
  }

  /** Passes on that many jobs from the front of the run. */
  #send(length: number): void {
    const jobs = this.#run;
    this.#run = jobs.splice(length);
    if (length === 1 || this.#core.tracer) for (const job of jobs) this.#passOn(job);
    else for (const group of this.#planFor(jobs)) this.#sendGroup(group, jobs);
    if (this.#isStalled) for (const job of this.#run.splice(0)) this.#passOn(job);
  }

  #planFor(jobs: readonly Job[]): readonly KnownGroup[] {
    const codes = encodeRun(jobs);
    let hash = 0;
    for (let i = 0; i < codes.length; i++) hash = mixIn(hash, codes[i] as number);
    const known = this.#plans.get(hash);
    if (known && Buffer.compare(known.codes, bytesOf(codes)) === 0) return known.groups;
    const groups = planRun(jobs).map((group) => ({ ...group, kernel: undefined, actions: new WeakMap() }));
    this.#plans.set(hash, { codes: bytesOf(codes).slice(), groups });
    return groups;
  }

  #sendGroup(group: KnownGroup, jobs: readonly Job[]): void {
    const fused = group.fusion && this.#fuse(group, group.fusion, jobs);
    if (fused) this.#passOn(fused);
    const positions = fused ? group.closes : group.all;
    for (let i = 0; i < positions.length; i++) this.#passOn(jobs[positions[i] as number] as Job);
  }

  #fuse(group: KnownGroup, fusion: Fusion, jobs: readonly Job[]): Job | undefined {
    const jobAt = (position: number) => jobs[position] as Job;
    const { args, action } = jobAt(group.stages[fusion.spec.lead] as number);
    const lead = action.launch as PlainLaunch;
    group.kernel ??= this.#kernels.sight(fusion, iterationsOf(lead.kernel.loop, args));
    const { kernel, actions } = group;
    if (!kernel?.isReadyAt(lead.tenant)) return undefined;

    let fused = actions.get(lead.tenant);
    if (fused?.launch.priority !== lead.priority || !isEqualGeometry(fused.launch.geometry, lead.geometry)) {
      fused = new FusedLaunch(this.#core, kernel.code, lead, group.stages.length);
      actions.set(lead.tenant, fused);
    }
    const stages = group.stages.map(jobAt);
    const job = new Job(fused, fusion.accessesOf(stages), argumentsOf(kernel.origins, stages, OWN_ARGUMENTS));
    job.standFor(group.parts.map(jobAt));
    return job;
  }

  #passOn(job: Job): void {
    const next = this.#next;
    if (next && !this.#isStalled) {
      this.#isStalled = !next.add(job);
      return;
    }
    next?.flush();
    this.#core.sequencer.dispatch(job);
    if (!job.isRetired) this.#isStalled = true;
  }
}
