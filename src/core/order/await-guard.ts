// Finds out when a host body waits for the scheduler's work, so that deadlock.ts can check that wait.
//
// A body counts as waiting as soon as it asks for a promise. It may also await a promise that was asked for elsewhere.
// To see that, the promises that are made while host bodies are unfinished have a `then` of their own.
import { setTimeout } from 'node:timers';
import { type ClosingPlace, guardClosesWith } from '../../../places/closing.js';
import { type AwaitGuard, guardAwaitsWith, type Job } from '../job.js';
import { beginWait, findDeadlock, type Wait } from './deadlock.js';
import { callingBody, type RunningBody } from './running-bodies.js';

/** A body may pass a promise to `Promise.race` and go on, which looks like an `await`. So it gets this long to end. */
const GRACE_MS = 1000;

let unfinishedBodies = 0;

const DONE_GUARD: AwaitGuard = {
  onAsked(job) {
    const body = callingBody();
    const deadlock = body && findDeadlock(body, { what: job, jobs: [job] });
    if (!deadlock) body?.awaitJob(job);
    return deadlock;
  },
  guard: (done, job) => guarded(done, { what: job, jobs: [job] }),
};

/** Call this for each host body that is submitted. Until it has its outcome, promises are guarded. */
export function expectHostBody(job: Job): void {
  if (unfinishedBodies++ === 0) {
    guardAwaitsWith(DONE_GUARD);
    guardClosesWith((what, places, closing) => guarded(closing, waitForTasksAt(what, places)));
  }
  job.onOutcome(() => {
    if (--unfinishedBodies > 0) return;
    guardAwaitsWith(undefined);
    guardClosesWith(undefined);
  });
}

/** Gives the promise that `ask` gives. If the caller is a body that must not wait so, it rejects and `ask` is not called. */
export function awaiting<Value>(wait: Wait, ask: () => Promise<Value>): Promise<Value> {
  const body = callingBody();
  const deadlock = body && findDeadlock(body, wait);
  if (deadlock) return Promise.reject(deadlock);
  const promise = ask();
  if (body) beginWait(body, wait, promise);
  return guarded(promise, wait);
}

/** Turns an exception into a rejection, as an async function does. That would also hide a guarded promise behind its own. */
export function orRejection<Value>(call: () => Promise<Value>): Promise<Value> {
  try {
    return call();
  } catch (error) {
    return Promise.reject(error);
  }
}

/** The same promise, except that a body which must not wait for it gets `DEADLOCK` from it. */
export function guarded<Value>(promise: Promise<Value>, wait: Wait): Promise<Value> {
  return unfinishedBodies === 0 ? promise : GuardedPromise.of(promise, wait);
}

/** The wait of the close of some kernels, or of a graph. */
export function waitForLaunchesOf(what: string, ...codes: readonly object[]): Wait {
  const covers = ({ action }: Job) =>
    codes.some((code) => action.code === code || action.code?.kernels?.has(code));
  return { what, range: { covers, runner: undefined } };
}

/** The wait of a close of these places, which closes the partitions nested in them too. */
function waitForTasksAt(what: string, closing: readonly ClosingPlace[]): Wait {
  const isClosing = (place: ClosingPlace | undefined): boolean =>
    place?.isOpen === false && (closing.includes(place) || isClosing(place.parent));
  const covers = (job: Job) => !job.hasOutcome && job.action.counters?.places?.some(isClosing) === true;
  return { what, range: { covers, runner: undefined } };
}

/** Whether this is the kind of callback that `await` and `Promise.all` pass to `then`, and not the program's own handler. */
function isFromEngine(callback: unknown): boolean {
  return typeof callback === 'function' && callback.name === '' && String(callback).includes('[native code]');
}

/** `await` calls `then` on any promise whose constructor is not `Promise` itself. Derived promises are guarded too. */
class GuardedPromise<Value> extends Promise<Value> {
  #inner: Promise<Value> | undefined;
  /** Undefined once the promise has settled. */
  #wait: Wait | undefined;
  /** In a derived promise: rejects the start of its chain, so that the chain's handlers get a refusal. */
  #rejectChain: ((error: Error) => void) | undefined;

  static override get [Symbol.species](): PromiseConstructor {
    return Promise;
  }

  static of<Value>(inner: Promise<Value>, wait: Wait): GuardedPromise<Value> {
    const promise = new GuardedPromise<Value>((resolve, reject) => void inner.then(resolve, reject));
    const forget = () => {
      promise.#wait = undefined;
    };
    promise.#inner = inner;
    promise.#wait = wait;
    inner.then(forget, forget);
    return promise;
  }

  // biome-ignore lint/suspicious/noThenProperty: it is a promise
  override then<Fulfilled = Value, Rejected = never>(
    onFulfilled?: ((value: Value) => Fulfilled | PromiseLike<Fulfilled>) | null,
    onRejected?: ((reason: unknown) => Rejected | PromiseLike<Rejected>) | null,
  ): Promise<Fulfilled | Rejected> {
    if (!isFromEngine(onFulfilled)) return this.#derive((source) => source.then(onFulfilled, onRejected));
    const body = callingBody();
    if (body && this.#tryToWait(body)) return this.#refuseAfterGrace(body).then(onFulfilled, onRejected);
    return super.then(onFulfilled, onRejected);
  }

  override finally(onSettled?: (() => void) | null): Promise<Value> {
    return this.#derive((source) => source.finally(onSettled));
  }

  #derive<Derived>(addHandlers: (source: Promise<Value>) => Promise<Derived>): Promise<Derived> {
    let rejectChain = this.#rejectChain;
    const source = new Promise<Value>((resolve, reject) => {
      rejectChain ??= reject;
      super.then(resolve, reject);
    });
    if (!this.#wait) return addHandlers(source);
    const derived = GuardedPromise.of(addHandlers(source), this.#wait);
    derived.#rejectChain = rejectChain;
    return derived;
  }

  /** Begins the body's wait, or gives the error that refuses it. */
  #tryToWait(body: RunningBody): Error | undefined {
    const wait = this.#wait;
    if (!wait || !body.isRunning) return undefined;
    const deadlock = findDeadlock(body, wait);
    if (!deadlock) beginWait(body, wait, this.#inner as Promise<Value>);
    return deadlock;
  }

  #refuseAfterGrace(body: RunningBody): Promise<Value> {
    return new Promise((resolve, reject) => {
      const timer = setTimeout(() => {
        const deadlock = this.#tryToWait(body);
        if (deadlock) (this.#rejectChain ?? reject)(deadlock);
      }, GRACE_MS);
      super.then(resolve, reject).then(() => clearTimeout(timer));
    });
  }
}
