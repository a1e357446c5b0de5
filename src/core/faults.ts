import { setMaxListeners } from 'node:events';
import { addon } from '../../native/binding.js';
import { type ExecPlaceError, hasCode } from '../../native/errors.js';
import { ContextPlace } from '../../places/context-place.js';
import type { LaneClient } from '../device/streams/lane-client.js';
import { TaskLog } from '../device/streams/task-log.js';
import { CallerContext } from './order/running-bodies.js';

/** One scheduler's knowledge of a kernel fault. A fault breaks the whole process's use of the GPU, whoever has caused it. */
export class FaultWatch {
  /** Those of this thread whose signal has been asked for and may yet abort. */
  static readonly #listening = new Set<FaultWatch>();

  /** Not the lanes themselves, through which `#listening` would keep a dropped scheduler alive. */
  readonly #timelines: LaneClient['timelines'];
  /** The signal's listeners run in this. In the context of a host body that met the fault, `close()` would be a `DEADLOCK`. */
  readonly #maker = new CallerContext();
  /** The first fault's error. Only that one can name the tasks that were in flight. */
  #fault: ExecPlaceError | undefined;
  #controller: AbortController | undefined;
  #isOpen = true;

  constructor({ timelines }: Pick<LaneClient, 'timelines'>) {
    this.#timelines = timelines;
  }

  /** Has every signal of this thread look for a fault. Not at once, since their listeners are the program's code. */
  static alertAll(): void {
    queueMicrotask(() => {
      for (const watch of FaultWatch.#listening) watch.find();
    });
  }

  get signal(): AbortSignal {
    if (!this.#controller) {
      this.#controller = new AbortController();
      setMaxListeners(0, this.#controller.signal);
      if (this.#isOpen) FaultWatch.#listening.add(this);
      this.find();
    }
    return this.#controller.signal;
  }

  /** Takes a `DEVICE_FAULT`, and gives the error that stands for the fault from now on. */
  note(error: ExecPlaceError): ExecPlaceError {
    if (this.#fault) return this.#fault;
    error.message += `. ${describeCandidates(this.#timelines.map(({ log }) => log))}`;
    this.#fault = error;
    FaultWatch.alertAll();
    return error;
  }

  /** Asks the driver, unless the fault is known, and aborts the signal if there is one. */
  find(): ExecPlaceError | undefined {
    try {
      for (const { info } of this.#fault ? [] : ContextPlace.openDevices()) addon.checkHealth(info.handle);
    } catch (error) {
      if (!hasCode(error, 'DEVICE_FAULT')) return error as ExecPlaceError;
      this.note(error);
    }
    if (!this.#fault) return undefined;
    FaultWatch.#listening.delete(this);
    this.#maker.run(() => this.#controller?.abort(this.#fault));
    return this.#fault;
  }

  close(): void {
    this.#isOpen = false;
    FaultWatch.#listening.delete(this);
  }
}

function describeCandidates(logs: readonly TaskLog[]): string {
  const tasks = TaskLog.describe(logs);
  if (!tasks) return "None of this scheduler's tasks was in flight";
  if (tasks.isOne) return `This scheduler had only ${tasks.text} in flight`;
  return `The candidates are among ${tasks.text}. new Scheduler({ debug: true }) tells which`;
}
