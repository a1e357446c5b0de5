import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';

const COMMAND = fileURLToPath(new URL('../../src/tools/cli/main.js', import.meta.url));

/** One `execplace worker`, which is started again whenever it ends, as a service manager would. */
export class Worker {
  /** Resolves when its first process works on the queue. */
  readonly ready: Promise<void>;
  readonly #args: readonly string[];
  #process!: ChildProcess;
  #isStopped = false;

  constructor(job: URL, redis: string, queue: string) {
    this.#args = [
      COMMAND,
      'worker',
      fileURLToPath(job),
      '--redis',
      redis,
      '--queue',
      queue,
      '--devices',
      '0',
    ];
    this.ready = this.#start();
  }

  kill(): boolean {
    return this.#process.kill('SIGKILL');
  }

  /** Returns false if it has no child just now. */
  killChild(): boolean {
    const { pid } = this.#process;
    try {
      const child = Number.parseInt(readFileSync(`/proc/${pid}/task/${pid}/children`, 'utf8'), 10);
      return child > 0 && process.kill(child, 'SIGKILL');
    } catch {
      return false;
    }
  }

  async stop(): Promise<void> {
    this.#isStopped = true;
    if (this.#process.kill('SIGTERM')) await once(this.#process, 'exit');
  }

  #start(): Promise<void> {
    const worker = spawn(process.execPath, this.#args, { stdio: ['ignore', 'inherit', 'pipe'] });
    this.#process = worker;
    return new Promise((resolve, reject) => {
      let log = '';
      worker.stderr.on('data', (chunk) => {
        log += chunk;
        if (log.includes('Working on the queue')) resolve();
      });
      worker.on('exit', () => {
        reject(new Error(`A worker did not start:\n${log}`));
        if (!this.#isStopped) this.#start().catch(() => {});
      });
    });
  }
}

export async function startWorkers(length: number, job: URL, redis: string, queue: string) {
  const all = Array.from({ length }, () => new Worker(job, redis, queue));
  const stop = async () => void (await Promise.all(all.map((worker) => worker.stop())));
  try {
    await Promise.all(all.map(({ ready }) => ready));
  } catch (error) {
    await stop();
    throw error;
  }
  return { all, [Symbol.asyncDispose]: stop };
}
