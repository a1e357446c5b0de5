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
import { copyFor } from '../plan/coherence.js';
import { type Body, type Origin, TaskJob, thrownByBody } from './task-job.js';

export interface GpuOrigin extends Origin {
  readonly site: Site;
}

export class GpuLaunchJob extends TaskJob<GpuOrigin> {
  readonly #kernel: KernelCode;
  readonly #geometry: Geometry;
  readonly #values: readonly unknown[];
  #loaded: FunctionInfo | undefined;

  constructor(
    origin: GpuOrigin,
    accesses: readonly DataAccess[],
    kernel: KernelCode,
    geometry: Geometry,
    values: readonly unknown[],
    loaded: FunctionInfo | undefined,
  ) {
    super(origin, accesses);
    this.#kernel = kernel;
    this.#geometry = geometry;
    this.#values = values;
    this.#loaded = loaded;
  }

  protected get ownName(): string {
    return this.#kernel.name;
  }

  override obstacle(): Promise<unknown> | undefined {
    if (this.#loaded === undefined) {
      const { place } = this.origin.site.station;
      this.#loaded = this.#kernel.functionAt(place);
      if (this.#loaded === undefined) return this.#kernel.loadAllAt(place);
      checkFits(this.#geometry, this.#loaded);
    }
    return super.obstacle();
  }

  plan(): undefined {
    const { origin, accesses } = this;
    const { planner } = origin.runtime;
    const { signature } = this.#kernel;
    const track = planner.begin(accesses, origin);
    if (isEmpty(this.#geometry)) {
      track.commands.nothing();
    } else {
      const { address } = this.#loaded as FunctionInfo;
      track.commands.launch(address, this.#geometry, signature.parameters.length, signature.words);
      writeArguments(track.commands, signature, this.#values, origin.site.station.place.dataPlace);
    }
    this.mark = track.advance();
    planner.commit(accesses, origin.site, this.mark);
    return undefined;
  }
}

export class GpuBodyJob extends TaskJob<GpuOrigin> {
  readonly #body: Body;

  constructor(origin: GpuOrigin, accesses: readonly DataAccess[], body: Body) {
    super(origin, accesses);
    this.#body = body;
  }

  protected get ownName(): string {
    return this.#body.name;
  }

  plan(): Promise<unknown> {
    const { origin, accesses } = this;
    const { planner } = origin.runtime;
    const { place } = origin.site.station;
    const track = planner.begin(accesses, origin);
    const views = accesses.map((access) => viewOf(access, place.dataPlace));

    // The lane hands the stream over once it has issued the waits that the body's work must follow.
    const turn = new Promise<void>((resolve) => {
      this.mark = track.lend(resolve);
      planner.commit(accesses, origin.site, this.mark);
    });
    this.hasStarted = true;
    return turn.then(() => {
      try {
        const failure = this.mark?.failure;
        if (failure) throw failure;
        return place.enter('its body', () => this.#call(views, track.stream));
      } finally {
        track.handBack();
      }
    });
  }

  #call(views: (DeviceView | undefined)[], stream: bigint): unknown {
    const body = this.#body;
    try {
      return body(views as never, { stream, place: this.origin.site.station.place } as never);
    } catch (cause) {
      throw thrownByBody(cause);
    }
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
