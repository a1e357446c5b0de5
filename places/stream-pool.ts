import { addon, type ContextInfo, type StreamInfo } from '../native/binding.js';

export type StreamRole = 'compute' | 'upload' | 'download';

/** The most streams that one user takes, for each role and urgency. By default a device has only 8 queues. */
export const MOST_STREAMS: Readonly<Record<StreamRole, number>> = { compute: 4, upload: 2, download: 2 };

interface Entry {
  readonly stream: StreamInfo;
  readonly role: StreamRole;
  readonly urgency: number;
  holder: object | undefined;
}

/** One place's streams, each created when it is first asked for. */
export class StreamPool {
  readonly #context: ContextInfo;
  readonly #entries: Entry[] = [];
  /** Those that `pick` hands out in turn, by urgency. */
  readonly #picked: StreamInfo[][] = [];

  constructor(context: ContextInfo) {
    this.#context = context;
  }

  /** The driver has only a few priorities, and none below the default. */
  urgencyOf(priority: number): number {
    return Math.min(Math.max(priority, 0), this.#context.maxUrgency);
  }

  /** A stream for the holder alone, so that all that is queued on it is the holder's doing. */
  lease(role: StreamRole, urgency: number, holder: object): StreamInfo {
    let entry = this.#entries.find((each) => !each.holder && each.role === role && each.urgency === urgency);
    if (!entry) {
      entry = { stream: addon.createStream(this.#context.handle, urgency), role, urgency, holder };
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

  pick(priority: number): bigint {
    const urgency = this.urgencyOf(priority);
    this.#picked[urgency] ??= [];
    const picked = this.#picked[urgency];
    const stream =
      picked.length < MOST_STREAMS.compute
        ? this.lease('compute', urgency, this)
        : (picked.shift() as StreamInfo);
    picked.push(stream);
    return stream.address;
  }

  /** Waits for the streams' work, and destroys them. */
  close(): Promise<void> {
    return addon.dispose(this.#entries.splice(0).map(({ stream }) => stream.handle));
  }
}
