import { checkOptions, checkPriority } from '../../places/validation.js';
import { checkSignal } from '../core/order/abort.js';
import { orRejection } from '../core/order/await-guard.js';
import { type ScopeParts, ScopeState } from './submission/scope-state.js';
import { Workspace, type WorkspaceServices } from './workspace.js';

/** @internal */
export type ScopeServices = WorkspaceServices & { readonly core: ScopeParts };

export interface ScopeOptions {
  /** Cancels its tasks that have not started. */
  signal?: AbortSignal | undefined;
  /** For its tasks, unless `on` gives another. */
  priority?: number | undefined;
}

/** The boundary of one request or item. It owns its data and its failures, and may use all other data too. */
export class Scope extends Workspace implements AsyncDisposable {
  readonly #services: ScopeServices;
  readonly #state: ScopeState;

  /** @internal */
  constructor(services: ScopeServices, options: ScopeOptions) {
    checkOptions('scheduler.scope', options, ['signal', 'priority']);
    const state = new ScopeState(
      services.core,
      checkSignal(options.signal),
      checkPriority(options.priority ?? 0),
    );
    super(services, state);
    this.#services = services;
    this.#state = state;
  }

  /** Waits for its own tasks so far. Rejects, once, with a failure of theirs that reached no `done` or `get`. */
  wait(): Promise<void> {
    return this.#state.wait();
  }

  /** Refuses new work, closes its data and waits as `wait()` does. */
  close(): Promise<void> {
    const { admission, registry } = this.#services;
    return orRejection(() => {
      admission.sink.checkRunsNow('the close() of a scope', 'Close it after the graph');
      return this.#state.wait((data) => registry.close(data));
    });
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }
}
