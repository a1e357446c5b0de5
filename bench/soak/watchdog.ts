// A thread that reports progress and ends a stalled process. A timer would not fire while the main thread is stuck.
import { writeSync } from 'node:fs';
import { isMainThread, parentPort, Worker, workerData } from 'node:worker_threads';

interface Watch {
  readonly progressSeconds: number;
  readonly stallSeconds: number;
}

/** Gives the function that names each step as it begins. The watchdog does not keep the process alive. */
export function startWatchdog(watch: Watch): (step: string) => void {
  const worker = new Worker(new URL(import.meta.url), { workerData: watch });
  worker.unref();
  return (step) => worker.postMessage(step);
}

/** A worker's `console` goes through the main thread. */
const print = (line: string) => writeSync(2, `${line}\n`);

function keepWatch({ progressSeconds, stallSeconds }: Watch): void {
  let step = 'starting';
  setInterval(() => print(`[${process.uptime().toFixed(0)} s] Now ${step}`), progressSeconds * 1e3);
  const stall = setTimeout(() => {
    print(`Error: The soak stalled for ${stallSeconds} s while ${step}.`);
    // An orderly exit needs the main thread, and waits for the device.
    process.kill(process.pid, 'SIGKILL');
  }, stallSeconds * 1e3);
  parentPort?.on('message', (next: string) => {
    step = next;
    stall.refresh();
  });
}

if (!isMainThread) keepWatch(workerData);
