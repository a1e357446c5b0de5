// Tasks at GPU places.
import type { FunctionInfo } from '../../native/binding.js';
import type { Geometry } from '../../native/commands.js';
import type { DataPlace } from '../../places/data-place.js';
import type { DataAccess } from '../data/state.js';
import type { DeviceView } from '../executor.js';
import type { Site } from '../issue/station.js';
import { writeArguments } from '../kernels/arguments.js';
import type { KernelCode } from '../kernels/code.js';
import { checkFits, isEmpty } from '../kernels/geometry.js';
import type { Action, Job, Tally } from '../order/job.js';
import { copyFor } from '../plan/coherence.js';
import { type Body, describeTask, type Origin, pendingGets, thrownByBody } from './task-action.js';

export interface GpuOrigin extends Origin {
  readonly site: Site;
}

export class GpuLaunch implements Action {
  readonly tally: Tally;
  readonly kernel: KernelCode;
  readonly geometry: Geometry;
  readonly #origin: GpuOrigin;
  #loaded: FunctionInfo | undefined;

  constructor(origin: GpuOrigin, kernel: KernelCode, geometry: Geometry) {
    this.tally = origin.tally;
    this.kernel = kernel;
    this.geometry = geometry;
    this.#origin = origin;
    this.#findLoaded();
  }

  /** Throws if the kernel turns out not to allow the geometry. */
  #findLoaded(): boolean {
    const loaded = this.kernel.functionAt(this.#origin.site.station.place);
    if (loaded) checkFits(this.geometry, loaded);
    this.#loaded = loaded;
    return loaded !== undefined;
  }

  obstacle(job: Job): Promise<unknown> | undefined {
    const origin = this.#origin;
    if (this.#loaded === undefined && !this.#findLoaded())
      return this.kernel.loadAllAt(origin.site.station.place);
    return pendingGets(job, origin);
  }

  plan(job: Job): undefined {
    const origin = this.#origin;
    const { planner } = origin.runtime;
    const track = planner.begin(job, origin);
    if (isEmpty(this.geometry)) {
      track.commands.nothing();
    } else {
      const { address } = this.#loaded as FunctionInfo;
      const { signature } = this.kernel;
      const start = track.commands.launch(address, this.geometry, signature);
      writeArguments(signature, job.values, origin.site.dataPlace, track.commands.words, start);
    }
    job.mark = track.advance();
    planner.commit(job.accesses, origin.site, job.mark);
    return undefined;
  }

  describe(job: Job): string {
    return describeTask(job, this.#origin.name ?? this.kernel.name);
  }
}

export class GpuBody implements Action {
  readonly tally: Tally;
  readonly #origin: GpuOrigin;
  readonly #body: Body;

  constructor(origin: GpuOrigin, body: Body) {
    this.tally = origin.tally;
    this.#origin = origin;
    this.#body = body;
  }

  obstacle(job: Job): Promise<unknown> | undefined {
    return pendingGets(job, this.#origin);
  }

  plan(job: Job): Promise<unknown> {
    const { runtime, site } = this.#origin;
    const track = runtime.planner.begin(job, this.#origin);
    const views = job.accesses.map((access) => viewOf(access, site.dataPlace));

    // The lane hands the stream over once it has issued the waits that the body's work must follow.
    const turn = new Promise<void>((resolve) => {
      job.mark = track.lend(resolve);
      runtime.planner.commit(job.accesses, site, job.mark);
    });
    job.hasStarted = true;
    return turn.then(() => {
      try {
        const failure = job.mark?.failure;
        if (failure) throw failure;
        return site.station.place.enter('its body', () => this.#call(views, track.stream));
      } finally {
        track.handBack();
      }
    });
  }

  #call(views: (DeviceView | undefined)[], stream: bigint): unknown {
    const body = this.#body;
    try {
      return body(views as never, { stream, place: this.#origin.site.station.place } as never);
    } catch (cause) {
      throw thrownByBody(cause);
    }
  }

  describe(job: Job): string {
    return describeTask(job, this.#origin.name ?? this.#body.name);
  }
}

function viewOf(access: DataAccess, usual: DataPlace): DeviceView | undefined {
  const { element, shape, bytes } = access.data;
  if (!element) return undefined;
  return {
    pointer: BigInt(copyFor(access, usual)?.block.address ?? 0),
    dtype: element.name,
    shape,
    strides: shape.map((_, axis) => shape.slice(axis + 1).reduce((product, extent) => product * extent, 1)),
    byteLength: bytes,
  };
}
