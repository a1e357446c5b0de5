// An open-loop load generator: requests arrive at random, whether or not earlier ones are answered. A Worker gives
// them their timestamps, so the time that a request waits for a busy event loop counts towards its latency.
import { once } from 'node:events';
import { Worker } from 'node:worker_threads';

export interface ArrivalPlan {
  /** The mean rate. The gaps are exponential, as between independent clients. */
  readonly perSecond: number;
  readonly count: number;
  /** A 32-bit integer. The same seed gives the same gaps. */
  readonly seed: number;
}

/** `stamp` is `process.hrtime.bigint()` at the arrival. */
export type ArrivalListener = (stamp: bigint) => void;

/** A timestamp, or else the present time, in milliseconds on the clock that all threads share. */
export function clockMs(stamp = process.hrtime.bigint()): number {
  return Number(stamp) / 1e6;
}

/** When each request is due, in milliseconds from the start. */
export function dueTimes({ perSecond, count, seed }: ArrivalPlan): Float64Array {
  let due = 0;
  return Float64Array.from({ length: count }, (_, index) => {
    due -= (Math.log(uniform(seed, index)) * 1000) / perSecond;
    return due;
  });
}

/** A pseudo-random number strictly between 0 and 1. */
function uniform(seed: number, index: number): number {
  let bits = Math.imul(seed, 0x632be5ab) + Math.imul(index + 1, 0x9e3779b9);
  bits = Math.imul(bits ^ (bits >>> 16), 0x85ebca6b);
  bits = Math.imul(bits ^ (bits >>> 13), 0xc2b2ae35);
  return (((bits ^ (bits >>> 16)) >>> 0) + 0.5) / 2 ** 32;
}

/** The Worker's whole program. It is passed as source text, so it may use nothing else of this file. */
function stampArrivals({ parentPort, workerData }: typeof import('node:worker_threads')): void {
  const isStopped: Int32Array = workerData;
  parentPort?.on('message', (times: Float64Array) => {
    const start = performance.now();
    for (const due of times) {
      if (Atomics.wait(isStopped, 0, 0, start + due - performance.now()) !== 'timed-out') break;
      parentPort.postMessage(process.hrtime.bigint());
    }
    parentPort.postMessage(null);
  });
  parentPort?.postMessage(null);
}

/** Generates arrivals. One Worker serves run after run, so that its start and end disturb no measurement. */
export class Arrivals implements AsyncDisposable {
  readonly #isStopped = new Int32Array(new SharedArrayBuffer(4));
  readonly #worker = new Worker(`(${stampArrivals})(require('node:worker_threads'))`, {
    eval: true,
    // An inherited --input-type=module would take `require` away.
    execArgv: [],
    workerData: this.#isStopped,
  });

  private constructor() {}

  static async start(): Promise<Arrivals> {
    const arrivals = new Arrivals();
    await once(arrivals.#worker, 'message');
    return arrivals;
  }

  /** Resolves after the last arrival, or soon after `stop()` or `close()`. Await it before the next run. */
  run(plan: ArrivalPlan, onArrival: ArrivalListener): Promise<void> {
    const worker = this.#worker;
    return new Promise((resolve, reject) => {
      const end = () => {
        worker.off('message', receive).off('error', reject).off('exit', end);
        resolve();
      };
      const receive = (stamp: bigint | null) => {
        if (stamp === null) end();
        else if (Atomics.load(this.#isStopped, 0) === 0) onArrival(stamp);
      };
      Atomics.store(this.#isStopped, 0, 0);
      worker.on('message', receive).on('error', reject).on('exit', end);
      worker.postMessage(dueTimes(plan));
    });
  }

  /** Ends the run early. Its listener is not called again. */
  stop(): void {
    Atomics.store(this.#isStopped, 0, 1);
    Atomics.notify(this.#isStopped, 0);
  }

  async close(): Promise<void> {
    this.stop();
    await this.#worker.terminate();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }
}
