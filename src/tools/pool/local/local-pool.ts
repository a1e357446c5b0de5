import { ExecPlaceError } from '../../../../native/errors.js';
import { Queue } from '../../../support/queue.js';
import { type Backend, warn } from '../backend.js';
import type { PoolSettings } from '../options.js';
import { checkNotOwnModule } from './inheritance.js';
import type { Ticket } from './job-process.js';
import { PendingWork } from './pending-work.js';
import { Supervisor } from './supervisor.js';

/** This machine's processes: one backlog of items, from which each device's supervisor draws. */
export class LocalPool implements Backend {
  /** The most items that its processes have in flight. */
  readonly capacity: number;
  /** Resolves once no device has a process, or can start one. Every item rejects with that error from then on. */
  readonly failed: Promise<ExecPlaceError>;
  readonly #backlog = new Queue<Ticket>();
  readonly #supervisors: readonly Supervisor[];
  readonly #pending = new PendingWork();
  #failure: ExecPlaceError | undefined;
  #resolveFailed!: (error: ExecPlaceError) => void;

  private constructor(settings: PoolSettings, devices: readonly number[]) {
    this.capacity = settings.depth * devices.length;
    this.failed = new Promise((resolve) => {
      this.#resolveFailed = resolve;
    });
    this.#supervisors = devices.map(
      (device) => new Supervisor(settings, device, this.#backlog, (error) => this.#loseDevice(error)),
    );
  }

  /** If it rejects, every process has exited. */
  static async open(settings: PoolSettings): Promise<LocalPool> {
    checkNotOwnModule(settings.path);
    const pool = new LocalPool(settings, settings.devices ?? (await allDevices()));
    try {
      await pool.#pending.track(Promise.all(pool.#supervisors.map((supervisor) => supervisor.start())));
      return pool;
    } catch (error) {
      await pool.close();
      throw error;
    }
  }

  run(item: Uint8Array): Promise<Uint8Array> {
    const reply = new Promise<Uint8Array>((resolve, reject) => {
      this.#backlog.push({ item, resolve, reject, isSuspect: false, wasExcused: false });
    });
    this.#feed();
    return this.#pending.track(reply);
  }

  async close(): Promise<void> {
    await this.#pending.settled();
    await this.#pending.track(Promise.all(this.#supervisors.map((supervisor) => supervisor.stop())));
  }

  /** The least busy device goes first, so that items that come one by one are spread. */
  #feed(): void {
    for (const supervisor of this.#supervisors.toSorted((a, b) => a.load - b.load)) supervisor.feed();
    while (this.#failure && this.#backlog.size > 0) this.#backlog.shift()?.reject(this.#failure);
  }

  #loseDevice(error: ExecPlaceError): void {
    if (this.#supervisors.every(({ hasGivenUp }) => hasGivenUp)) {
      this.#failure = error;
      this.#resolveFailed(error);
    } else {
      warn(`The pool goes on without one of its devices. ${error.message}`);
    }
    this.#feed();
  }
}

/** Counting devices creates no context. The addon is loaded only here, so a pool that only submits needs none. */
async function allDevices(): Promise<number[]> {
  const length = (await import('../../../../places/devices.js')).deviceCount();
  if (length === 0) throw new ExecPlaceError('NO_DEVICE', 'The pool found no GPU to start a process on');
  return Array.from({ length }, (_, device) => device);
}
