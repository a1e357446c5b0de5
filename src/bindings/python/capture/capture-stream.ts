import { addon, type StreamInfo } from '../../../../native/binding.js';
import { explained } from '../../../../native/errors.js';
import { once } from '../../../../places/closing.js';
import type { ContextPlace } from '../../../../places/context-place.js';
import type { CapturedBody } from '../../../core/launch.js';
import type { OwnedResource } from '../../../device/streams/place-runtime.js';
import type { BoundFunction } from '../function.js';
import { LEGACY_STREAM } from '../memory.js';
import type { PythonThread } from '../thread.js';

/**
 * A stream on which Python captures, and on which nothing runs. The frameworks give it memory of its own, which all its
 * graphs share. So these must run one after another, and be over before it is closed.
 */
export class CaptureStream implements OwnedResource {
  readonly #thread: PythonThread;
  readonly #place: ContextPlace;
  /** The last is the one in use. Python refuses a stream whose address PyTorch remembers from a destroyed one. */
  readonly #streams: StreamInfo[] = [];
  #isOpenInPython = false;
  #mainRequests = 0;
  #onClosed: (() => void) | undefined;

  constructor(thread: PythonThread, place: ContextPlace) {
    this.#thread = thread;
    this.#place = place;
    thread.drains.add(this.#whenClosed);
  }

  /** Resolves once `capture` may be called. */
  async open(bound: BoundFunction): Promise<void> {
    while (!this.#isOpenInPython) {
      const stream = addon.createStream(this.#place.info.handle, 0);
      this.#streams.push(stream);
      const reply = await this.#thread.send('open', Number(stream.address));
      this.#isOpenInPython = bound.function.prepared.resultOf(reply) as boolean;
    }
  }

  /** Sends the request at once. `tensors` is JSON. */
  async capture(bound: BoundFunction, tensors: string): Promise<CapturedBody> {
    const { address, handle } = this.#streams.at(-1) as StreamInfo;
    const reply = await this.#thread.ask(bound.request('capture', address, tensors), handle);
    try {
      const capture = addon.adoptCapture(bound.function.prepared.resultOf(reply) as number);
      return { capture, onLaunch: this.#followPlainCalls };
    } catch (error) {
      throw explained('it cannot be captured into a graph', error);
    }
  }

  /** A plain call that updates weights, say, may have left that work on the default stream. */
  readonly #followPlainCalls = (stream: bigint): void => {
    const count = addon.countMainRequests();
    if (count !== this.#mainRequests) addon.orderStreams(LEGACY_STREAM, stream, this.#place.device);
    this.#mainRequests = count;
  };

  readonly #whenClosed = (): Promise<void> =>
    new Promise((resolve) => {
      this.#onClosed = resolve;
    });

  readonly close = once(async () => {
    if (this.#isOpenInPython) await this.#thread.send('close', Number(this.#streams.at(-1)?.address));
    await addon.dispose(this.#streams.map(({ handle }) => handle));
    this.#thread.drains.delete(this.#whenClosed);
    this.#onClosed?.();
  });
}
