// Reads and closes a pipeline's source, whether it is an iterable, an async iterable, a Node.js stream or a web stream.
import type { Readable } from 'node:stream';
import { invalid } from '../../../places/validation.js';
import type { PipelineSource } from './pipeline.js';

type SourceIterator<Item> = Iterator<Item> | AsyncIterator<Item>;

export class SourceReader<Item> {
  readonly #iterator: SourceIterator<Item>;
  #state: 'idle' | 'reading' | 'done' = 'idle';

  constructor(source: PipelineSource<Item>) {
    this.#iterator = iteratorOf(source);
  }

  async read(): Promise<IteratorResult<Item>> {
    this.#state = 'reading';
    try {
      const step = await this.#iterator.next();
      if (Object(step) !== step) throw invalid("The result of the source's next()", '{ value, done }', step);
      this.#state = step.done ? 'done' : 'idle';
      return step;
    } catch (error) {
      this.#state = 'done';
      throw error;
    }
  }

  /**
   * Closes the source. During a read it does not wait for that, since a generator returns only after its pending
   * `next()`, which may never settle.
   */
  async close(): Promise<void> {
    if (this.#state === 'done') return;
    const closing = (async () => this.#iterator.return?.())();
    if (this.#state === 'idle') await closing;
    else closing.catch(() => {});
  }
}

function iteratorOf<Item>(source: PipelineSource<Item>): SourceIterator<Item> {
  if (source instanceof ReadableStream) return readWebStream(source);
  const candidate: Partial<Readable & Iterable<Item>> = Object(source);
  if (typeof candidate[Symbol.asyncIterator] === 'function') {
    const isNodeStream = typeof candidate.pipe === 'function' && typeof candidate.destroy === 'function';
    return isNodeStream
      ? readNodeStream(source as Readable)
      : (source as AsyncIterable<Item>)[Symbol.asyncIterator]();
  }
  if (typeof candidate[Symbol.iterator] === 'function') return (source as Iterable<Item>)[Symbol.iterator]();
  throw invalid("A pipeline's source", 'an iterable, an async iterable or a readable stream', source);
}

// A stream's own iterator would wait for a pending read before it closed the stream. These two cancel that read.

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
  // With no listener, an error before the first read would end the process. The iterator still reports that error.
  stream.on('error', () => {});
  return {
    next: () => chunks.next(),
    return: async () => ({ done: true, value: stream.destroy() }),
  };
}
