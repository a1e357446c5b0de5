import { addon, type ContextInfo, type Handle, type StreamInfo } from '../native/binding.js';
import type { StreamRole } from './queue-share.js';

/** Frameworks cache memory for each stream that a body has used, so the streams that only kernels use are kept apart. */
type StreamUse = StreamRole | 'kernels';

interface Entry {
  readonly stream: StreamInfo;
  readonly use: StreamUse;
  readonly urgency: number;
  holder: object | undefined;
}

/** One place's streams, each created when it is first asked for. */
export class StreamPool {
  readonly #context: ContextInfo;
  readonly #entries: Entry[] = [];
  #picked: Handle<'picked streams'> | undefined;

  constructor(context: ContextInfo) {
    this.#context = context;
  }

  /** Clamps a priority to an urgency: one of the driver's few stream priorities, of which none is below the default. */
  urgencyOf(priority: number): number {
    return Math.min(Math.max(priority, 0), this.#context.maxUrgency);
  }

  /** Gives `holder` a stream of its own until `endLeases`, so that nobody else queues work on it. */
  lease(use: StreamUse, urgency: number, holder: object): StreamInfo {
    let entry = this.#entries.find((each) => !each.holder && each.use === use && each.urgency === urgency);
    if (!entry) {
      entry = { stream: addon.createStream(this.#context.handle, urgency), use, urgency, holder };
      this.#entries.push(entry);
    }
    entry.holder = holder;
    return entry.stream;
  }

  endLeases(holder: object): void {
    for (const entry of this.#entries) {
      if (entry.holder === holder) entry.holder = undefined;
    }
  }

  /** A `CUstream` for `pickStream()`. These streams are for users, and are never leased. */
  pick(priority: number): bigint {
    this.#picked ??= addon.pickedStreams(this.#context.handle);
    return addon.pickStream(this.#picked, priority);
  }

  /** Waits for the work on the streams that `pick` has handed out. */
  async awaitPicked(): Promise<void> {
    if (this.#picked) await addon.awaitPicked(this.#picked);
  }

  /** Waits for the streams' work, and destroys them. */
  close(): Promise<void> {
    const leased = this.#entries.splice(0).map(({ stream }) => stream.handle);
    return addon.dispose(this.#picked ? [...leased, this.#picked] : leased);
  }
}
