// One way to draw from any source, and to let go of it.
import type { Readable } from 'node:stream';
import { invalid } from '../../../places/validation.js';
import type { PipelineSource } from './pipeline.js';

type Cursor<Item> = Iterator<Item> | AsyncIterator<Item>;

export class Intake<Item> {
  readonly #cursor: Cursor<Item>;
  #state: 'idle' | 'drawing' | 'over' = 'idle';

  constructor(source: PipelineSource<Item>) {
    this.#cursor = cursorOf(source);
  }

  async draw(): Promise<IteratorResult<Item>> {
    this.#state = 'drawing';
    try {
      const step = await this.#cursor.next();
      if (Object(step) !== step) throw invalid("The result of the source's next()", '{ value, done }', step);
      this.#state = step.done ? 'over' : 'idle';
      return step;
    } catch (error) {
      this.#state = 'over';
      throw error;
    }
  }

  /** A generator ends only after its pending `next()`, which may be never. So it is told to, and not waited for. */
  async release(): Promise<void> {
    if (this.#state === 'over') return;
    const ending = (async () => this.#cursor.return?.())();
    if (this.#state === 'idle') await ending;
    else ending.catch(() => {});
  }
}

function cursorOf<Item>(source: PipelineSource<Item>): Cursor<Item> {
  if (source instanceof ReadableStream) return readWebStream(source);
  const offers: Partial<Readable & Iterable<Item>> = Object(source);
  if (typeof offers[Symbol.asyncIterator] === 'function') {
    const isNodeStream = typeof offers.pipe === 'function' && typeof offers.destroy === 'function';
    return isNodeStream
      ? readNodeStream(source as Readable)
      : (source as AsyncIterable<Item>)[Symbol.asyncIterator]();
  }
  if (typeof offers[Symbol.iterator] === 'function') return (source as Iterable<Item>)[Symbol.iterator]();
  throw invalid("A pipeline's source", 'an iterable, an async iterable or a readable stream', source);
}

// A stream's own iterator would wait for a pending read before it let go, and these end that read.

function readWebStream<Item>(stream: ReadableStream<Item>): AsyncIterator<Item> {
  if (stream.locked) throw invalid("A pipeline's source", 'a stream that has no other reader', stream);
  const reader = stream.getReader();
  return {
    next: () => reader.read() as Promise<IteratorResult<Item>>,
    return: async () => ({ done: true, value: await reader.cancel() }),
  };
}

function readNodeStream<Item>(stream: Readable): AsyncIterator<Item> {
  const chunks = stream[Symbol.asyncIterator]();
  // The iterator reports an error from before its first read too, if that has not ended the process.
  stream.on('error', () => {});
  return {
    next: () => chunks.next(),
    return: async () => ({ done: true, value: stream.destroy() }),
  };
}
