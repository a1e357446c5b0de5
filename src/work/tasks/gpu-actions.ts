// Tasks at GPU places.
import { addon, type FunctionInfo, type Handle, type StreamInfo } from '../../../native/binding.js';
import type { CommandWriter, Geometry } from '../../../native/commands.js';
import { explained } from '../../../native/errors.js';
import { callSynchronously } from '../../../places/validation.js';
import type { DeviceView } from '../../api/executors/executor.js';
import type { Action, Job, Tally } from '../../core/job.js';
import type { Mark } from '../../device/streams/mark.js';
import type { Site } from '../../device/streams/place-runtime.js';
import type { Named } from '../../device/streams/task-log.js';
import type { Account } from '../../support/failure.js';
import { mixIn } from '../../support/hash.js';
import { writeArguments } from '../kernels/arguments.js';
import type { KernelCode } from '../kernels/code.js';
import { checkFits, isEmpty, isEqualGeometry } from '../kernels/geometry.js';
import { type Body, describeTask, type Origin, pendingGets, thrownByBody } from './submit-context.js';
import { viewsOf } from './views.js';

export interface GpuOrigin extends Origin {
  readonly site: Site;
}

/** Of a job that is known to be a `GpuLaunch` or a `GpuBody`. */
export function originOf({ action }: Job): GpuOrigin {
  return (action as GpuLaunch | GpuBody).origin;
}

/** Of one launch's arguments. Few kernels have more, and all of a graph's must fit one command. */
const MOST_REPLAYED_WORDS = 1024;

export class GpuLaunch implements Action {
  readonly tally: Tally;
  readonly account: Account | undefined;
  readonly code: KernelCode;
  readonly geometry: Geometry;
  readonly origin: GpuOrigin;
  readonly fingerprint: number;
  #isReplayable = false;
  #loaded: FunctionInfo | undefined;

  constructor(origin: GpuOrigin, kernel: KernelCode, geometry: Geometry) {
    this.tally = origin.tally;
    this.account = origin.scope;
    this.code = kernel;
    this.geometry = geometry;
    this.origin = origin;
    this.fingerprint = fingerprintOf(origin, kernel, geometry);
    this.#findLoaded();
  }

  /** Throws if the kernel turns out not to allow the geometry. */
  #findLoaded(): boolean {
    const loaded = this.code.functionAt(this.origin.site.station.place);
    if (!loaded) return false;
    checkFits(this.geometry, loaded);
    this.#loaded = loaded;
    this.#isReplayable = !isEmpty(this.geometry) && this.code.signature.words <= MOST_REPLAYED_WORDS;
    return true;
  }

  get isReplayable(): boolean {
    if (this.#loaded !== undefined) return this.#isReplayable;
    try {
      return this.#findLoaded() && this.#isReplayable;
    } catch {
      return false;
    }
  }

  /** Whether the same graph node serves both. */
  isLike({ code, origin, geometry }: GpuLaunch): boolean {
    return (
      code === this.code &&
      origin.site === this.origin.site &&
      origin.priority === this.origin.priority &&
      isEqualGeometry(geometry, this.geometry)
    );
  }

  /** Undefined once the kernel is loaded. Ask again after the promise, since that checks the geometry. */
  loading(): Promise<unknown> | undefined {
    if (this.#loaded !== undefined || this.#findLoaded()) return undefined;
    return this.code.loadAllAt(this.origin.site.station.place);
  }

  obstacle(job: Job): Promise<unknown> | undefined {
    return this.loading() ?? pendingGets(job, this.origin);
  }

  plan(job: Job): undefined {
    const origin = this.origin;
    const { engine, planner } = origin.runtime;
    const track = planner.begin(job, origin);
    this.write(job, track.commands);
    job.mark = track.advance();
    track.log.add(this, job.number, track.planned);
    planner.commit(job.accesses, origin.site, job.mark);
    engine.tracer?.planned('kernel', job, this.name, track);
    return undefined;
  }

  hurry(job: Job): void {
    this.origin.runtime.sequencer.hurry(job);
  }

  /** The kernel must be loaded, and the job's data have its blocks. */
  write(job: Job, commands: CommandWriter): void {
    if (isEmpty(this.geometry)) {
      commands.nothing();
      return;
    }
    const { signature } = this.code;
    const start = commands.launch((this.#loaded as FunctionInfo).address, this.geometry, signature);
    writeArguments(signature, job.values, this.origin.site.dataPlace, commands.words, start);
  }

  get name(): string {
    return this.origin.name ?? this.code.name;
  }

  describe(job: Job): string {
    return describeTask(job, this.name);
  }
}

function fingerprintOf({ site, priority }: GpuOrigin, { id }: KernelCode, geometry: Geometry): number {
  const { gridX, gridY, gridZ, blockX, blockY, blockZ, sharedBytes } = geometry;
  return [site.station.id, priority, gridX, gridY, gridZ, blockX, blockY, blockZ, sharedBytes].reduce(
    mixIn,
    mixIn(0, id),
  );
}

/** For a body in any language, once it has its place on a track. */
export function commitBody(job: Job, body: Named, { runtime, site }: GpuOrigin, mark: Mark): void {
  job.mark = mark;
  mark.track.log.add(body, job.number, mark.position);
  job.hasStarted = true;
  runtime.planner.commit(job.accesses, site, mark);
}

export class GpuBody implements Action {
  readonly tally: Tally;
  readonly account: Account | undefined;
  readonly origin: GpuOrigin;
  readonly #body: Body;

  constructor(origin: GpuOrigin, body: Body) {
    this.tally = origin.tally;
    this.account = origin.scope;
    this.origin = origin;
    this.#body = body;
  }

  obstacle(job: Job): Promise<unknown> | undefined {
    return pendingGets(job, this.origin);
  }

  plan(job: Job): Promise<unknown> {
    const { runtime, site } = this.origin;
    const track = runtime.planner.begin(job, this.origin);
    const views = viewsOf(job, site.dataPlace);

    // The lane hands the stream over once it has issued the waits that the body's work must follow.
    const { mark, turn } = track.lend();
    commitBody(job, this, this.origin, mark);
    const { tracer } = runtime.engine;
    tracer?.planned('JavaScript body', job, this.name, track);
    const { place } = site.station;
    const enter = () => place.enter('its body', () => this.#call(views, track.stream));
    const call = () => {
      try {
        if (mark.failure) throw mark.failure;
        return tracer ? tracer.callGpuBody(job, this.name, enter) : enter();
      } finally {
        // At once, so that the lane makes the stream's next body ready while the other streams' bodies run.
        track.handBack();
      }
    };
    return turn.then(place.kind === 'green' ? () => place.withLock(call) : call);
  }

  /** Calls the body now, and keeps what it enqueues. Its data must have its blocks. */
  capture(job: Job, stream: StreamInfo): Handle<'capture'> {
    const { site } = this.origin;
    const views = viewsOf(job, site.dataPlace);
    const enqueue = () => void callSynchronously('its body', () => this.#call(views, stream.address));
    try {
      return site.station.place.enter('its body', () => addon.capture(stream.handle, enqueue));
    } catch (error) {
      throw explained(`${job} failed under capture, where it may only enqueue work on its stream`, error);
    }
  }

  #call(views: (DeviceView | undefined)[], stream: bigint): unknown {
    const body = this.#body;
    try {
      return body(views as never, { stream, place: this.origin.site.station.place } as never);
    } catch (cause) {
      throw thrownByBody(cause);
    }
  }

  get name(): string {
    return this.origin.name ?? this.#body.name;
  }

  describe(job: Job): string {
    return describeTask(job, this.name);
  }
}
