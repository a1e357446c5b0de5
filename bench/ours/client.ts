import type { Scope } from 'execplace';

/** Sends a workload's requests, or a bulk job's batches. Several may be under way at once. */
export interface Client {
  /** Resolves with the request's scope once it is answered. The caller closes that. */
  request(): Promise<Scope>;
  /** Gives the error of the outputs, which is at least 1 if one is wrong, and closes what the client owns. */
  finish(): Promise<number>;
}
