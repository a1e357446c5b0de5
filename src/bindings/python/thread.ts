import { addon, type Handle } from '../../../native/binding.js';
import { once } from '../../../places/closing.js';
import type { ContextPlace } from '../../../places/context-place.js';
import { DataPlace } from '../../../places/data-place.js';
import type { Core } from '../../core/core.js';
import { wholeInstanceFor } from '../../core/data/accesses.js';
import type { Instance } from '../../core/data/instance.js';
import type { DataAccess } from '../../core/data/logical-data.js';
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

  /** Called as the thread closes. It serves requests until their promises resolve. */
  readonly drains = new Set<() => Promise<void>>();
  readonly #core: Parts;
  readonly #dataPlace: DataPlace;
  readonly #channel = addon.openChannel();
  /** The claims of the tensors that it keeps, by instance and view. Making a tensor costs more than all the rest of a task. */
  readonly #claims = new WeakMap<Instance, Map<string, number>>();
  #isOpen = true;

  private constructor(core: Parts, place: ContextPlace | undefined) {
    this.#core = core;
    this.#dataPlace = place?.dataPlace ?? DataPlace.host();
    if (place)
      this.send('settle', Number(place.context), place.device, place.smCount, place.kind === 'green');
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
      return await thread.ask(requestFor(thread));
    } finally {
      idle.push(thread);
    }
  }

  /** The number by which a lane's call commands name this thread. */
  get id(): number {
    return this.#channel.id;
  }

  /** The tensors, as JSON for a request. The data must have its memory, unless `staged` gives a claim in its stead. */
  tensorsOf(declared: readonly DataAccess[], staged?: (access: DataAccess) => number | undefined): string {
    let list = '';
    for (const access of declared) {
      if (access.data.element)
        list += `${list && ','}[${staged?.(access) ?? this.#memoryOf(access)},${access.writes}]`;
    }
    return `[${list}]`;
  }

  /** Gives the claim of the access's tensor, and describes a new one to the thread first. Empty data is described in place. */
  #memoryOf(access: DataAccess): number | string {
    const { data } = access;
    const instance = wholeInstanceFor(access, this.#dataPlace);
    if (!instance) return JSON.stringify(describe(data, undefined));
    const view = data === data.whole ? 'all' : `${data.offset} ${data.shape}`;
    const claims = this.#claims.get(instance) ?? new Map<string, number>();
    let claim = claims.get(view);
    if (claim === undefined) {
      const description = describe(data, instance.block, this.#forget);
      [claim] = description;
      this.#claims.set(instance, claims.set(view, claim));
      this.send('remember', ...description);
    }
    return claim;
  }

  readonly #forget = (claim: number): void => {
    if (this.#isOpen) this.#core.memory.expectReturn(this.send('forget', claim));
  };

  /** Gives Python's reply. With a stream, the place is active meanwhile. */
  ask(request: string, stream?: Handle<'stream'>): Promise<string> {
    return addon.ask(request, this.#channel.handle, stream);
  }

  send(...request: unknown[]): Promise<string> {
    return this.ask(JSON.stringify(request));
  }

  readonly close = once(async () => {
    await Promise.all([...this.drains].map((drain) => drain()));
    this.#isOpen = false;
    await addon.closeChannel(this.#channel.handle);
    addon.drop([this.#channel.handle]);
  });
}
