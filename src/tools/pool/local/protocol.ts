// What passes between a pool and a child process, over Node.js's channel.
import type { Thrown } from '../wire/replies.js';

/** The child's one argument, as JSON. */
export interface ChildConfig {
  /** The job module's absolute path. */
  readonly path: string;
  readonly device: number;
  readonly parentPid: number;
}

export interface Request {
  readonly id: number;
  readonly item: Uint8Array;
}

export type Report =
  | { readonly type: 'ready' }
  | { readonly type: 'reply'; readonly id: number; readonly reply: Uint8Array }
  /** The process is of no more use: it could not start, a kernel has faulted, or an exception went uncaught. */
  | { readonly type: 'broken'; readonly error: Thrown };

/** Reports are wrapped, since the job module and Node.js's watch mode may send messages of their own. */
export interface Envelope {
  readonly execplace?: Report;
}
