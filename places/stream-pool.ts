import { addon, type ContextInfo, type StreamInfo } from '../native/binding.js';

export type StreamRole = 'compute' | 'upload' | 'download';

/** Streams for each role and urgency. They stay few, since the device has only 8 hardware queues by default. */
export const POOL_SIZE: Readonly<Record<StreamRole, number>> = { compute: 4, upload: 2, download: 2 };

/** One place's streams, each created when it is first asked for. */
export class StreamPool {
  readonly #context: ContextInfo;
  readonly #streams = new Map<string, StreamInfo>();
  #picks = 0;

  constructor(context: ContextInfo) {
    this.#context = context;
  }

  /** The driver has only a few priorities, and none below the default. */
  urgencyOf(priority: number): number {
    return Math.min(Math.max(priority, 0), this.#context.maxUrgency);
  }

  stream(role: StreamRole, urgency: number, slot: number): StreamInfo {
    const key = `${role} ${urgency} ${slot}`;
    let stream = this.#streams.get(key);
    if (!stream) {
      stream = addon.createStream(this.#context.handle, urgency);
      this.#streams.set(key, stream);
    }
    return stream;
  }

  pick(priority: number): bigint {
    return this.stream('compute', this.urgencyOf(priority), this.#picks++ % POOL_SIZE.compute).address;
  }

  /** Waits for the streams' work, and destroys them. */
  close(): Promise<void> {
    return addon.dispose([...this.#streams.values()].map((stream) => stream.handle));
  }
}
