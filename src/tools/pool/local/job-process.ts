import { type ChildProcess, fork } from 'node:child_process';
import { ExecPlaceError, explained } from '../../../../native/errors.js';
import { pathOf } from '../../../../native/location.js';
import type { PoolSettings } from '../options.js';
import { reviveThrown } from '../wire/replies.js';
import { inheritedEnvironment, inheritedFlags } from './inheritance.js';
import type { ChildConfig, Envelope, Request } from './protocol.js';

/** How long a child that is told to end may take to run its exit handlers. */
const EXIT_MS = 3000;

/** An item that a pool has taken, and not yet answered. */
export interface Ticket {
  readonly item: Uint8Array;
  readonly resolve: (reply: Uint8Array) => void;
  readonly reject: (error: ExecPlaceError) => void;
  /** Whether a process was lost with it in flight. It then runs alone. */
  isSuspect: boolean;
  /** Whether it has been excused for the loss of a process in which it ran alone. */
  wasExcused: boolean;
}

/** Why a process is of no more use. */
export interface Loss {
  readonly error: ExecPlaceError;
  /** Whether the cause may lie outside the items in flight. */
  readonly isDoubtful: boolean;
  /** What it had in flight, oldest first. */
  readonly tickets: readonly Ticket[];
}

/** The parent's side of one child process: its items in flight, and its deadline. It keeps no event loop alive. */
export class JobProcess {
  /** Resolves to the error if the process is lost before it is ready. */
  readonly started: Promise<ExecPlaceError | undefined>;
  /** Resolves without waiting for the process to exit, which takes a while with a GPU. */
  readonly lost: Promise<Loss>;
  readonly exited: Promise<void>;
  readonly #child: ChildProcess;
  readonly #timeoutMs: number | undefined;
  readonly #inFlight = new Map<number, Ticket>();
  #state: 'starting' | 'ready' | 'lost' = 'starting';
  #sent = 0;
  #deadline: NodeJS.Timeout | undefined;
  #resolveStarted!: (error: ExecPlaceError | undefined) => void;
  #resolveLost!: (loss: Loss) => void;

  /** `onRoom` is called when the process is ready, and after each reply. */
  constructor(settings: PoolSettings, device: number, onRoom: () => void) {
    const { path, timeoutMs, startTimeoutMs } = settings;
    const config: ChildConfig = { path, device, parentPid: process.pid };
    this.#timeoutMs = timeoutMs;
    this.#child = fork(pathOf('dist/src/tools/pool/local/child.js'), [JSON.stringify(config)], {
      execArgv: inheritedFlags(),
      env: inheritedEnvironment(settings),
      serialization: 'advanced',
      stdio: ['ignore', 'inherit', 'inherit', 'ipc'],
      // In a process group of its own, it gets no Ctrl-C, even before it has set its handlers.
      detached: true,
    });
    this.#child.unref();
    this.#child.channel?.unref();
    this.started = new Promise((resolve) => {
      this.#resolveStarted = resolve;
    });
    this.lost = new Promise((resolve) => {
      this.#resolveLost = resolve;
    });
    this.exited = new Promise((resolve) => {
      this.#child.on('error', (error) => {
        this.#lose(explained('The process could not be started', error));
        resolve();
      });
      this.#child.on('exit', (status, signal) => {
        const message = `The process ended with ${signal ?? `exit code ${status}`}`;
        this.#lose(new ExecPlaceError('TASK_FAILED', message), signal === 'SIGKILL');
        resolve();
      });
    });
    this.#child.on('message', (message) => {
      if (this.#receive(Object(message))) onRoom();
    });
    this.#setDeadline('startTimeoutMs', startTimeoutMs);
  }

  get isReady(): boolean {
    return this.#state === 'ready';
  }

  get isUnused(): boolean {
    return this.#sent === 0;
  }

  get load(): number {
    return this.#inFlight.size;
  }

  get hasSuspect(): boolean {
    return this.#inFlight.values().next().value?.isSuspect ?? false;
  }

  run(ticket: Ticket): void {
    const request: Request = { id: this.#sent++, item: ticket.item };
    this.#inFlight.set(request.id, ticket);
    if (this.load === 1) this.#timeOldest();
    // Sending fails only if the process has ended, which its exit reports.
    this.#child.send(request, () => {});
  }

  /** Ends a process that has nothing in flight. */
  async stop(): Promise<void> {
    if (this.isReady && this.#child.connected) {
      this.#child.disconnect();
      this.#setDeadline('the time to exit', EXIT_MS);
    } else {
      this.#lose(new ExecPlaceError('CLOSED', 'The pool was closed'));
    }
    await this.exited;
  }

  /** Returns whether the process now has more room. */
  #receive({ execplace: report }: Envelope): boolean {
    if (this.#state === 'lost') return false;
    switch (report?.type) {
      case 'ready':
        this.#state = 'ready';
        this.#timeOldest();
        this.#resolveStarted(undefined);
        return true;
      case 'reply': {
        const wasOldest = this.#inFlight.keys().next().value === report.id;
        this.#inFlight.get(report.id)?.resolve(report.reply);
        this.#inFlight.delete(report.id);
        if (wasOldest) this.#timeOldest();
        return true;
      }
      case 'broken': {
        const error = reviveThrown(report.error);
        this.#lose(error instanceof ExecPlaceError ? error : explained('It threw', error));
        return false;
      }
      default:
        return false;
    }
  }

  /** Only the oldest item is timed, since the others may be queued behind it. */
  #timeOldest(): void {
    this.#setDeadline('timeoutMs', this.load > 0 ? this.#timeoutMs : undefined);
  }

  #setDeadline(name: string, ms: number | undefined): void {
    clearTimeout(this.#deadline);
    this.#deadline = undefined;
    if (ms === undefined) return;
    const expire = () => {
      if (this.#deadline === deadline)
        this.#lose(new ExecPlaceError('TIMED_OUT', `It took longer than ${name}, which is ${ms}`));
    };
    // If this event loop was blocked, the answer may be waiting. Messages are read before immediates run.
    const deadline = setTimeout(() => setImmediate(expire), ms).unref();
    this.#deadline = deadline;
  }

  #lose(error: ExecPlaceError, wasKilled = false): void {
    if (this.#state === 'lost') return;
    this.#state = 'lost';
    clearTimeout(this.#deadline);
    // A process that could not be spawned has no id.
    if (this.#child.pid !== undefined) this.#child.kill('SIGKILL');
    this.#resolveStarted(error);
    // Anyone may send a SIGKILL. An item's tasks end before its reply, but its timers and promises may throw later.
    const isDoubtful =
      wasKilled || (this.#sent > 1 && error.code !== 'DEVICE_FAULT' && error.code !== 'TIMED_OUT');
    this.#resolveLost({ error, isDoubtful, tickets: [...this.#inFlight.values()] });
  }
}
