import type { DataAccess } from '../../../core/data/logical-data.js';
import type { CapturedBody, RemoteBodyLaunch } from '../../../core/launch.js';
import type { OwnedResource, PlaceRuntime, Tenant } from '../../../device/streams/place-runtime.js';
import type { GpuSubmitContext } from '../../../work/tasks/submit-context.js';
import type { BoundFunction, PythonFunction } from '../function.js';
import { PythonThread } from '../thread.js';
import { captureFor } from './cache.js';
import { CaptureStream } from './capture-stream.js';
import { regionsOf } from './regions.js';

const scratches = new WeakMap<PlaceRuntime, WeakMap<PythonFunction, object>>();

/**
 * The launch descriptor of a body with `capture: true`, which only a recording uses. A recorded graph holds its data's
 * addresses, so nothing is staged. It has one capture stream for each function and place, however many tasks those have.
 */
export class CapturedDescriptor implements RemoteBodyLaunch {
  readonly kind = 'remote body';
  readonly name: string;
  readonly tenant: Tenant;
  readonly priority: number;
  readonly #context: GpuSubmitContext;
  readonly #bound: BoundFunction;

  constructor(context: GpuSubmitContext, bound: BoundFunction) {
    this.name = context.name ?? bound.function.prepared.name;
    this.tenant = context.tenant;
    this.priority = context.priority;
    this.#context = context;
    this.#bound = bound;
  }

  get scratch(): object {
    const byFunction = scratches.get(this.tenant.placeRuntime) ?? new WeakMap<PythonFunction, object>();
    const scratch = byFunction.get(this.#bound.function) ?? {};
    scratches.set(this.tenant.placeRuntime, byFunction.set(this.#bound.function, scratch));
    return scratch;
  }

  async capture(declared: readonly DataAccess[], owned: Map<object, OwnedResource>): Promise<CapturedBody> {
    const bound = this.#bound;
    const { place, dataPlace } = this.tenant;
    const thread = PythonThread.at(this.#context);
    bound.checkOpen();
    const stream = (owned.get(this.scratch) as CaptureStream | undefined) ?? new CaptureStream(thread, place);
    owned.set(this.scratch, stream);
    bound.retain();
    try {
      const regions = regionsOf(declared, dataPlace);
      await captureFor(this.#context, bound, declared, regions).warmUpOnZeros(declared, regions);
      await stream.open(bound);
      return await stream.capture(bound, thread.tensorsOf(declared));
    } finally {
      bound.release();
    }
  }
}
