import { addon } from '../../../native/binding.js';
import { DataPlace } from '../../../places/data-place.js';
import { show } from '../../../places/describing.js';
import { checkHandle, checkOptions, invalid } from '../../../places/validation.js';
import type { DeviceView, GpuTaskContext, Task } from '../../api/executors/executor.js';
import { ELEMENTS } from '../../core/data/element-types.js';
import type { Action, Job } from '../../core/job.js';
import {
  actionFor,
  checkArgumentBytes,
  checkReply,
  ExternalBody,
  type Protocol,
} from '../../work/tasks/external-body.js';
import { GpuBody, type GpuOrigin } from '../../work/tasks/gpu-actions.js';
import { slabsOf } from '../../work/tasks/host-actions.js';
import type { Origin } from '../../work/tasks/submit-context.js';
import { viewsOf } from '../../work/tasks/views.js';

export interface CBodyOptions {
  /** The function finds it in `task->user_data`. */
  userData?: bigint | undefined;
  /** Kept alive until the function has returned from its last task. */
  owner?: unknown;
}

interface CFunction {
  readonly address: bigint;
  readonly userData: bigint;
  readonly owner: unknown;
}

type Views = readonly (DeviceView | undefined)[];

const TOKEN = [0, 0, 0, 0];

/** A task body that is an `execplace_body` of execplace.h. */
export class CBody extends ExternalBody<void> {
  readonly #function: CFunction;
  readonly #arguments: Uint8Array;
  readonly #protocol: Protocol;

  private constructor(target: CFunction, bytes: Uint8Array) {
    super();
    this.#function = target;
    this.#arguments = bytes;

    const requestFor = (job: Job, usual: DataPlace) => this.#requestFor(viewsOf(job, usual));
    this.#protocol = {
      name: '',
      call: (job, { site }) => [addon.cCallee, requestFor(job, site.dataPlace)],
      callOnHost: (job) => addon.callBodyOnHost(requestFor(job, DataPlace.host()), slabsOf(job.accesses)),
      resultOf: (reply) => void checkReply(reply),
    };
  }

  /** Borrows the function at this address. */
  static from(address: bigint, options: CBodyOptions = {}): CBody {
    checkOptions('CBody.from', options, ['userData', 'owner']);
    if (!addon.isMapped(Number(checkHandle("A C body's address", address)), 1))
      throw invalid("A C body's address", 'that of a function', address);
    const userData = checkHandle('userData', options.userData ?? 0n);
    return new CBody({ address, userData, owner: options.owner }, new Uint8Array(0));
  }

  /** The same function, with a copy of these bytes in `task->arguments`. */
  with(bytes: ArrayBufferView): CBody {
    if (!ArrayBuffer.isView(bytes)) throw invalid("with's argument", 'a typed array or DataView', bytes);
    checkArgumentBytes(bytes.byteLength);
    return new CBody(
      this.#function,
      new Uint8Array(bytes.buffer, bytes.byteOffset, bytes.byteLength).slice(),
    );
  }

  /** @internal */
  submit(origin: Origin, accept: (action: Action) => Task<unknown>): Task<unknown> {
    if (!origin.site || !origin.runtime.recording) return accept(actionFor(origin, this.#protocol));
    const { info } = origin.site.station.place;
    const capture = (views: Views, { stream }: GpuTaskContext) =>
      checkReply(addon.callBodyNow(this.#requestFor(views), info.handle, stream));
    return accept(new GpuBody(origin as GpuOrigin, Object.defineProperty(capture, 'name', { value: '' })));
  }

  /** In 64-bit fields, as c_api/body.cc reads them. */
  #requestFor(views: Views): Uint8Array {
    const { address, userData } = this.#function;
    const head = [address, userData, views.length, this.#arguments.length];
    const tail = views.flatMap((view) => (view ? fieldsOf(view) : TOKEN));
    const fields = new BigUint64Array(head.length + Math.ceil(this.#arguments.length / 8) + tail.length);
    fields.set(head.map(BigInt));
    fields.set(tail.map(BigInt), fields.length - tail.length);
    const request = new Uint8Array(fields.buffer);
    request.set(this.#arguments, 8 * head.length);
    return request;
  }

  override toString(): string {
    return `the C body at ${show(this.#function.address)}`;
  }
}

function fieldsOf({ pointer, byteLength, dtype, shape, strides }: DeviceView): (bigint | number)[] {
  const number = 1 + ELEMENTS.findIndex(({ name }) => name === dtype);
  return [pointer, byteLength, number, shape.length, ...shape, ...strides];
}
