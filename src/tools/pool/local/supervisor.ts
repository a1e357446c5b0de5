import { setTimeout as sleep } from 'node:timers/promises';
import { type ExecPlaceError, explained } from '../../../../native/errors.js';
import type { Queue } from '../../../support/queue.js';
import { warn } from '../backend.js';
import type { PoolSettings } from '../options.js';
import { replyOfError } from '../wire/replies.js';
import { JobProcess, type Loss, type Ticket } from './job-process.js';

/** The pauses after failed starts in a row. When they are used up, the process is not started again. */
const RESTART_DELAYS_MS = [250, 1000];

/** A process that is lost within this time of being ready, and before its first item, has failed to start. */
const SETTLING_MS = 10_000;

/**
 * Keeps one device's process running, and its spare, and feeds them from the pool's backlog.
 *
 * The items that a lost process had in flight are *suspects*, and each is tried again alone. With a spare, that one takes
 * over the backlog, and the suspects go to its replacement. So the guilty item never takes the only warm process with it.
 */
export class Supervisor {
  readonly #settings: PoolSettings;
  readonly #device: number;
  readonly #backlog: Queue<Ticket>;
  readonly #onGiveUp: (error: ExecPlaceError) => void;
  /** Those that have not exited. */
  readonly #processes = new Set<JobProcess>();
  /** In the order in which they became ready. The first serves the backlog. */
  #ready: JobProcess[] = [];
  /** How many processes it keeps. One that cannot be started again no longer counts. */
  #wanted: number;
  /** A stack, whose top is the youngest item. The oldest is most likely to be guilty, so the others go before it. */
  readonly #suspects: Ticket[] = [];
  #isStopped = false;

  /** `onGiveUp` is called once no process can be started. The suspects are back in the backlog by then. */
  constructor(
    settings: PoolSettings,
    device: number,
    backlog: Queue<Ticket>,
    onGiveUp: (error: ExecPlaceError) => void,
  ) {
    this.#settings = settings;
    this.#device = device;
    this.#backlog = backlog;
    this.#onGiveUp = onGiveUp;
    this.#wanted = settings.standby ? 2 : 1;
  }

  get hasGivenUp(): boolean {
    return this.#wanted === 0;
  }

  /** How many items the serving process has. */
  get load(): number {
    return this.#ready[0]?.load ?? Infinity;
  }

  /** Rejects with the first failure, and tries nothing again. */
  async start(): Promise<void> {
    const startOne = async () => {
      const process = await this.#startProcess();
      void this.#keepReplacing(process);
    };
    await Promise.all(Array.from({ length: this.#wanted }, startOne));
  }

  async stop(): Promise<void> {
    this.#isStopped = true;
    await Promise.all(Array.from(this.#processes, (process) => process.stop()));
  }

  /** Hands out as many items as the processes have room for. */
  readonly feed = (): void => {
    const { depth } = this.#settings;
    const [serving, spare] = this.#ready.filter(({ isReady }) => isReady);
    if (!serving) return;
    // Suspects wait for a spare that is on its way, unless processes are lost so fast that they would pile up.
    const mayWait = this.#wanted > 1 && this.#suspects.length <= 2 * depth;
    const isolating = spare ?? (mayWait ? undefined : serving);
    if (isolating && this.#suspects.length > 0) {
      if (isolating.load === 0) isolating.run(this.#suspects.pop() as Ticket);
      if (isolating === serving) return;
    }
    while (this.#backlog.size > 0 && serving.load < depth && !serving.hasSuspect)
      serving.run(this.#backlog.shift() as Ticket);
  };

  async #startProcess(): Promise<JobProcess> {
    const process = new JobProcess(this.#settings, this.#device, this.feed);
    this.#processes.add(process);
    void process.exited.then(() => this.#processes.delete(process));
    const error = await process.started;
    if (error) throw this.#startFailure(error);
    this.#ready.push(process);
    this.feed();
    return process;
  }

  /** Replaces a process each time that it is lost, until too many starts in a row have failed. */
  async #keepReplacing(first: JobProcess): Promise<void> {
    let failures = 0;
    let previous = first;
    for (let next = Promise.resolve(first); ; next = this.#startProcess()) {
      try {
        previous = await next;
        await this.#untilLost(previous);
        failures = 0;
      } catch (error) {
        if (this.#isStopped) return;
        const delay = RESTART_DELAYS_MS[failures++];
        if (delay === undefined) return this.#giveUpOne(error);
        // The first start did not wait for the lost process to exit, and may have needed its device memory.
        await Promise.all([previous.exited, sleep(delay, undefined, { ref: false })]);
      }
      if (this.#isStopped) return;
    }
  }

  /** Rejects if the loss counts as a failed start. */
  async #untilLost(process: JobProcess): Promise<void> {
    const readyAt = performance.now();
    const loss = await process.lost;
    this.#ready = this.#ready.filter((other) => other !== process);
    for (const ticket of loss.tickets) this.#judge(ticket, loss);
    this.feed();
    if (process.isUnused && performance.now() - readyAt < SETTLING_MS) throw this.#startFailure(loss.error);
  }

  /** A suspect that loses a process by itself is guilty. It is excused for one doubtful loss. */
  #judge(ticket: Ticket, { error, isDoubtful }: Loss): void {
    if (ticket.isSuspect && (!isDoubtful || ticket.wasExcused)) {
      ticket.resolve(replyOfError(explained(`The item failed alone on device ${this.#device}`, error)));
      return;
    }
    ticket.wasExcused = ticket.isSuspect;
    ticket.isSuspect = true;
    this.#suspects.push(ticket);
  }

  #giveUpOne(cause: unknown): void {
    const error = explained(`Gave up after ${RESTART_DELAYS_MS.length + 1} starts in a row`, cause);
    if (--this.#wanted > 0) {
      warn(`Device ${this.#device} goes on without a spare. ${error.message}`);
      this.feed();
      return;
    }
    for (const ticket of this.#suspects.splice(0))
      this.#backlog.push({ ...ticket, isSuspect: false, wasExcused: false });
    this.#onGiveUp(error);
  }

  #startFailure(error: ExecPlaceError): ExecPlaceError {
    return explained(`${this.#settings.path} failed to start on device ${this.#device}`, error);
  }
}
