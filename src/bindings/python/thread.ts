import { addon } from '../../../native/binding.js';
import { once } from '../../../places/closing.js';
import type { ContextPlace } from '../../../places/context-place.js';
import { DataPlace } from '../../../places/data-place.js';
import type { Core } from '../../core/core.js';
import { wholeInstanceFor } from '../../core/data/accesses.js';
import type { Instance } from '../../core/data/instance.js';
import type { DataAccess } from '../../core/data/logical-data.js';
import type { Job } from '../../core/job.js';
import type { OwnedResource, PlaceRuntime } from '../../device/streams/place-runtime.js';
import type { GpuSubmitContext } from '../../work/tasks/submit-context.js';
import { describe } from './memory.js';

type Parts = Pick<Core, 'host' | 'memory'>;

/**
 * A thread for one scheduler's Python bodies. Each GPU place has one, as it has a lane, so that a body that blocks
 * delays no other place. The host has one for each body that runs at the same time.
 */
export class PythonThread implements OwnedResource {
  static readonly #byPlaceRuntime = new WeakMap<PlaceRuntime, PythonThread>();
  static readonly #idleAtHost = new WeakMap<Parts['host'], PythonThread[]>();

  readonly #core: Parts;
  readonly #dataPlace: DataPlace;
  readonly #channel = addon.openChannel();
  /** The claims of the tensors that it keeps, by instance and rows. Making a tensor costs more than all the rest of a task. */
  readonly #claims = new WeakMap<Instance, Map<string, number>>();
  #isOpen = true;

  private constructor(core: Parts, place: ContextPlace | undefined) {
    this.#core = core;
    this.#dataPlace = place?.dataPlace ?? DataPlace.host();
    if (place) this.#send('settle', Number(place.context), place.device, place.smCount);
  }

  static at({ core, tenant: { placeRuntime } }: GpuSubmitContext): PythonThread {
    let thread = PythonThread.#byPlaceRuntime.get(placeRuntime);
    if (!thread) {
      thread = new PythonThread(core, placeRuntime.place);
      PythonThread.#byPlaceRuntime.set(placeRuntime, thread);
      placeRuntime.resources.add(thread);
    }
    return thread;
  }

  static async askAtHost(core: Parts, requestFor: (thread: PythonThread) => string): Promise<string> {
    const idle = PythonThread.#idleAtHost.get(core.host) ?? [];
    PythonThread.#idleAtHost.set(core.host, idle);
    const thread = idle.pop() ?? new PythonThread(core, undefined);
    core.host.resources.add(thread);
    try {
      return await addon.ask(requestFor(thread), thread.#channel.handle);
    } finally {
      idle.push(thread);
    }
  }

  /** The number by which a lane's call commands name this thread. */
  get id(): number {
    return this.#channel.id;
  }

  /** The job's tensors, as JSON for a request. Its data must have its memory. */
  tensorsOf({ declared }: Job): string {
    let list = '';
    for (const access of declared) {
      if (access.data.element) list += `${list && ','}[${this.#memoryOf(access)},${access.writes}]`;
    }
    return `[${list}]`;
  }

  /** Gives the claim of the access's tensor, and describes a new one to the thread first. Empty data is described in place. */
  #memoryOf(access: DataAccess): number | string {
    const { data } = access;
    const instance = wholeInstanceFor(access, this.#dataPlace);
    if (!instance) return JSON.stringify(describe(data, undefined));
    const rows = data === data.whole ? 'all' : `${data.firstRow}+${data.shape[0]}`;
    const claims = this.#claims.get(instance) ?? new Map<string, number>();
    let claim = claims.get(rows);
    if (claim === undefined) {
      const description = describe(data, instance.block, this.#forget);
      [claim] = description;
      this.#claims.set(instance, claims.set(rows, claim));
      this.#send('remember', ...description);
    }
    return claim;
  }

  readonly #forget = (claim: number): void => {
    if (this.#isOpen) this.#core.memory.expectReturn(this.#send('forget', claim));
  };

  #send(...request: unknown[]): Promise<unknown> {
    return addon.ask(JSON.stringify(request), this.#channel.handle);
  }

  readonly close = once(async () => {
    this.#isOpen = false;
    await addon.closeChannel(this.#channel.handle);
    addon.drop([this.#channel.handle]);
  });
}
