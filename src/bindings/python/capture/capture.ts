import { addon } from '../../../../native/binding.js';
import { once } from '../../../../places/closing.js';
import type { DataAccess } from '../../../core/data/logical-data.js';
import type { Job } from '../../../core/job.js';
import { chooseStream } from '../../../core/plan/stream-choice.js';
import { type Continuation, RetryAfter } from '../../../core/plan-result.js';
import type { OwnedResource, Tenant } from '../../../device/streams/place-runtime.js';
import { SyncPointSet } from '../../../device/streams/sync-point-set.js';
import type { SyncPoint } from '../../../device/streams/timeline.js';
import { ROOT_SCOPE } from '../../../support/failure.js';
import { bodyNode, CudaGraph } from '../../../work/graphs/cuda-graph.js';
import type { GpuSubmitContext, TaskParts } from '../../../work/tasks/submit-context.js';
import type { BoundFunction } from '../function.js';
import { PythonThread } from '../thread.js';
import { CaptureStream } from './capture-stream.js';
import { type Region, wholesOf } from './regions.js';
import { Staging } from './staging.js';
import { type Binding, isCurrent, type Variant, Variants } from './variants.js';

/** In the first call the frameworks compile, tune and make their handles. The second may find that the first changed things. */
const WARM_UP_CALLS = 2;

/** One function with its values, for one tenant and one signature of tensors: first its eager calls, and then its graphs. */
export class Capture implements OwnedResource {
  isOpen = true;
  readonly #core: TaskParts;
  readonly #tenant: Tenant;
  readonly #priority: number;
  readonly #thread: PythonThread;
  readonly #bound: BoundFunction;
  readonly #onClosing: () => void;
  readonly #variants: Variants<CudaGraph>;
  readonly #staging: Staging;
  readonly #stream: CaptureStream;
  /** What the next launch follows: the eager calls, which may have set things up, and the last launch of any variant. */
  readonly #ends = new SyncPointSet();
  #eagerCallsLeft = WARM_UP_CALLS;
  #successes = 0;
  /** The eager calls and the captures are its *steps*. This resolves once those so far are over. */
  #steps: Promise<unknown> = Promise.resolve();
  #capturing: Promise<void> | undefined;

  constructor(context: GpuSubmitContext, bound: BoundFunction, onClosing: () => void) {
    const { core, tenant, priority } = context;
    this.#core = core;
    this.#tenant = tenant;
    this.#priority = priority;
    this.#thread = PythonThread.at(context);
    this.#bound = bound;
    this.#onClosing = onClosing;
    this.#variants = new Variants(tenant.dataPlace, (graph) => void graph.close());
    this.#staging = new Staging(this.#thread, tenant.dataPlace);
    this.#stream = new CaptureStream(this.#thread, tenant.place);
    tenant.placeRuntime.resources.add(this);
    bound.function.captures.add(this);
  }

  get isWarm(): boolean {
    return this.#successes >= WARM_UP_CALLS;
  }

  /** While it is not warm: has the job planned as an eager call, or delays it behind those that are under way. */
  callEagerly(job: Job, regions: readonly Region[], plan: () => Continuation): Continuation | RetryAfter {
    if (this.#eagerCallsLeft <= 0) return new RetryAfter(this.#steps);
    const planned = plan();
    this.#eagerCallsLeft--;
    this.#variants.observe(regions, job.serial, false);
    this.#ends.add(job.endsAt);
    const outcome = this.#count(planned.result).catch(() => {});
    this.#addStep(() => outcome);
    return planned;
  }

  /** Makes it warm with calls on zeros, which touch none of the accesses' data. */
  warmUpOnZeros(declared: readonly DataAccess[], regions: readonly Region[]): Promise<void> {
    this.#eagerCallsLeft = 0;
    return this.#addStep(async () => {
      while (!this.isWarm) await this.#count(this.#callOnZeros(declared, regions));
    });
  }

  /** After a failure, no task waits for the eager calls of others, which may all fail too. */
  async #count(eagerCall: Promise<unknown>): Promise<void> {
    try {
      await eagerCall;
      this.#successes++;
    } catch (error) {
      this.#eagerCallsLeft = Infinity;
      throw error;
    }
  }

  async #callOnZeros(declared: readonly DataAccess[], regions: readonly Region[]): Promise<void> {
    const zeros = new Staging(this.#thread, this.#tenant.dataPlace);
    const call = async (tensors: string) => {
      const timeline = chooseStream(this.#tenant.compute, new SyncPointSet());
      for (const [index, region] of regions.entries()) {
        timeline.commands.fill(zeros.slabFor(region, index).address, region.end - region.start, [0, 0]);
        timeline.advance();
      }
      const { point, reply } = timeline.call(
        this.#thread.id,
        this.#bound.request('warm', timeline.stream, tensors),
      );
      this.#core.lanes.flush();
      const [text] = await Promise.all([reply, point.completion()]);
      point.failure?.markReported(ROOT_SCOPE);
      if (point.failure) throw point.failure.error;
      this.#bound.function.prepared.resultOf(text);
    };
    await zeros.withTensors(declared, regions, [], call).finally(() => zeros.close());
  }

  /** Gives the variant for the job, or delays the job until one is captured. It must be warm, and the data have its memory. */
  variantFor(job: Job, regions: readonly Region[], isAhead: boolean): Variant<CudaGraph> | RetryAfter {
    const choice = this.#variants.choose(this.#variants.observe(regions, job.serial, isAhead));
    if ('graph' in choice) return choice;
    this.#capturing ??= this.#startCapture(job.declared, regions, choice);
    return new RetryAfter(this.#capturing);
  }

  /** The data that it uses in place is retained, or the jobs that wait could evict each other's for ever. */
  #startCapture(
    declared: readonly DataAccess[],
    regions: readonly Region[],
    binding: Binding,
  ): Promise<void> {
    const inPlace = wholesOf(regions.filter((_, index) => binding[index]));
    const release = this.#core.residency.retain(inPlace, this.#tenant.dataPlace, 'brief');
    return this.#addStep(() => this.#capture(declared, regions, binding)).finally(() => {
      release();
      this.#capturing = undefined;
    });
  }

  async #capture(
    declared: readonly DataAccess[],
    regions: readonly Region[],
    binding: Binding,
  ): Promise<void> {
    await this.#stream.open(this.#bound);
    // The data of `warmUp` may have been closed or replaced meanwhile. The job's next attempt then chooses anew.
    if (!isCurrent(binding)) return;
    const body = await this.#staging.withTensors(declared, regions, binding, (tensors) =>
      this.#stream.capture(this.#bound, tensors),
    );
    try {
      const { name } = this.#bound.function.prepared;
      const graph = new CudaGraph(this.#core, [bodyNode(this.#tenant.place, body)], [[]], this.#priority, {
        name,
        isPreemptible: this.#tenant.isPreemptible,
      });
      await graph.built().catch(async (error) => {
        await graph.close();
        throw error;
      });
      this.#variants.all.push({ binding, graph, launches: 0 });
    } finally {
      addon.drop([body.capture]);
    }
  }

  /** `needs` is what the planner's `acquire` gave for the job. */
  launch(job: Job, regions: readonly Region[], variant: Variant<CudaGraph>, needs: SyncPointSet): SyncPoint {
    const { stats } = this.#core;
    const copies = this.#staging.copiesFor(regions, variant.binding);
    needs.addAll(this.#ends);
    const end = variant.graph.launchStaged(needs, job, copies);
    variant.launches++;
    this.#ends.clear();
    this.#ends.add(end);
    for (const list of [copies.before, copies.after]) {
      stats.copies += list.length / 3;
      for (let i = 2; i < list.length; i += 3) stats.bytesCopied += list[i] as number;
    }
    return end;
  }

  #addStep(step: () => Promise<void>): Promise<void> {
    const done = this.#steps.then(step);
    this.#steps = done.catch(() => {});
    return done;
  }

  readonly close = once(async () => {
    this.isOpen = false;
    this.#onClosing();
    await this.#steps;
    await this.#ends.completion();
    await Promise.all(this.#variants.all.map(({ graph }) => graph.close()));
    await Promise.all([this.#stream.close(), this.#staging.close()]);
    this.#tenant.placeRuntime.resources.delete(this);
    this.#bound.function.captures.delete(this);
  });
}
