import { addon } from '../../../native/binding.js';
import { DataPlace } from '../../../places/data-place.js';
import { show } from '../../../places/describing.js';
import { checkHandle, checkOptions, invalid } from '../../../places/validation.js';
import { ELEMENTS } from '../../core/data/element-types.js';
import type { Job } from '../../core/job.js';
import {
  checkArgumentBytes,
  checkReply,
  ExternalBody,
  type Protocol,
} from '../../work/tasks/external-body.js';
import { slabsOf } from '../../work/tasks/host-task.js';
import type { DeviceView } from '../../work/tasks/task.js';
import { type Views, viewsOf } from '../../work/tasks/views.js';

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

/** The fields that stand for a token in a request. */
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

    const requestFor = (job: Job, usual: DataPlace) => this.#requestFor(viewsOf(job.declared, usual));
    this.#protocol = {
      name: '',
      requestOnLane: (job, { tenant }) => [addon.cCallee, requestFor(job, tenant.dataPlace)],
      callOnHost: (job) => addon.callBodyOnHost(requestFor(job, DataPlace.host()), slabsOf(job.accesses)),
      callNow: (views, { info }, stream) =>
        void checkReply(addon.callBodyNow(this.#requestFor(views), info.handle, stream)),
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
  get protocol(): Protocol {
    return this.#protocol;
  }

  /** Encodes one call in 64-bit fields, as native/c_api/body.cc reads them. */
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
