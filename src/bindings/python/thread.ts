import { addon } from '../../../native/binding.js';
import { once } from '../../../places/closing.js';
import type { ContextPlace } from '../../../places/context-place.js';
import { DataPlace } from '../../../places/data-place.js';
import type { Runtime } from '../../api/runtime.js';
import { wholeCopyFor } from '../../core/data/coherence.js';
import type { Copy, DataAccess } from '../../core/data/logical-data.js';
import type { Job } from '../../core/job.js';
import type { Resident, Station } from '../../device/streams/place-runtime.js';
import type { GpuOrigin } from '../../work/tasks/gpu-actions.js';
import { describe } from './memory.js';

/**
 * A thread for one scheduler's Python bodies. Each GPU place has one, as it has a lane, so that a body that blocks
 * holds up no other place. The host has one for each body that runs at the same time.
 */
export class PythonThread implements Resident {
  static readonly #byStation = new WeakMap<Station, PythonThread>();
  static readonly #idleAtHost = new WeakMap<Runtime, PythonThread[]>();

  readonly #runtime: Runtime;
  readonly #dataPlace: DataPlace;
  readonly #channel = addon.openChannel();
  /** The tensors that it keeps of each copy, by their rows. Making one costs more than all the rest of a task. */
  readonly #claims = new WeakMap<Copy, Map<string, number>>();
  #isOpen = true;

  private constructor(runtime: Runtime, place: ContextPlace | undefined) {
    this.#runtime = runtime;
    this.#dataPlace = place?.dataPlace ?? DataPlace.host();
    if (place) this.#tell('settle', Number(place.context), place.device, place.smCount);
  }

  static at({ runtime, site: { station } }: GpuOrigin): PythonThread {
    let thread = PythonThread.#byStation.get(station);
    if (!thread) {
      thread = new PythonThread(runtime, station.place);
      PythonThread.#byStation.set(station, thread);
      station.residents.add(thread);
    }
    return thread;
  }

  static async askAtHost(runtime: Runtime, requestFor: (thread: PythonThread) => string): Promise<string> {
    const idle = PythonThread.#idleAtHost.get(runtime) ?? [];
    PythonThread.#idleAtHost.set(runtime, idle);
    const thread = idle.pop() ?? new PythonThread(runtime, undefined);
    runtime.hostResidents.add(thread);
    try {
      return await addon.ask(requestFor(thread), thread.#channel.handle);
    } finally {
      idle.push(thread);
    }
  }

  /** What call commands name it by. */
  get id(): number {
    return this.#channel.id;
  }

  /** As JSON. The job's data must have its blocks. */
  tensorsOf({ declared }: Job): string {
    let list = '';
    for (const access of declared) {
      if (access.data.element) list += `${list && ','}[${this.#memoryOf(access)},${access.writes}]`;
    }
    return `[${list}]`;
  }

  /** A claim that the thread will have heard of, or the description of empty data. */
  #memoryOf(access: DataAccess): number | string {
    const { data } = access;
    const copy = wholeCopyFor(access, this.#dataPlace);
    if (!copy) return JSON.stringify(describe(data, undefined));
    const rows = data === data.whole ? 'all' : `${data.firstRow}+${data.shape[0]}`;
    const claims = this.#claims.get(copy) ?? new Map<string, number>();
    let claim = claims.get(rows);
    if (claim === undefined) {
      const description = describe(data, copy.block, this.#forget);
      [claim] = description;
      this.#claims.set(copy, claims.set(rows, claim));
      this.#tell('remember', ...description);
    }
    return claim;
  }

  readonly #forget = (claim: number): void => {
    if (this.#isOpen) this.#runtime.memory.expectReturn(this.#tell('forget', claim));
  };

  #tell(...request: unknown[]): Promise<unknown> {
    return addon.ask(JSON.stringify(request), this.#channel.handle);
  }

  readonly close = once(async () => {
    this.#isOpen = false;
    await addon.closeChannel(this.#channel.handle);
    addon.drop([this.#channel.handle]);
  });
}
