import { checkOptions, checkPriority } from '../../places/validation.js';
import { checkSignal } from '../core/order/abort.js';
import type { Runtime } from './runtime.js';
import { ScopeState } from './submission/scope-state.js';
import { Workspace } from './workspace.js';

export interface ScopeOptions {
  /** Cancels its tasks that have not started. */
  signal?: AbortSignal | undefined;
  /** For its tasks, unless `on` gives another. */
  priority?: number | undefined;
}

/** The boundary of one request or item. It owns its data and its failures, and may use all other data too. */
export class Scope extends Workspace implements AsyncDisposable {
  readonly #state: ScopeState;

  /** @internal */
  constructor(runtime: Runtime, options: ScopeOptions) {
    checkOptions('scheduler.scope', options, ['signal', 'priority']);
    const state = new ScopeState(runtime, checkSignal(options.signal), checkPriority(options.priority ?? 0));
    super(runtime, state);
    this.#state = state;
  }

  /** Waits for its own tasks so far. Rejects, once, with a failure of theirs that reached no `done` or `get`. */
  async wait(): Promise<void> {
    await this.#state.wait(false);
  }

  /** Refuses new work, closes its data and waits as `wait()` does. */
  async close(): Promise<void> {
    this.runtime.recording?.refuse('the close() of a scope', 'Close it after the graph');
    await this.#state.wait(true);
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }
}
