// What the server answers. Bodies are raw 32-bit numbers, since parsing a batch would hold up urgent requests.
import type { IncomingMessage } from 'node:http';
import { arrayBuffer } from 'node:stream/consumers';
import { ExecPlaceError, type Scheduler } from 'execplace';
import { registerMetrics } from 'execplace/metrics';
import { Registry } from 'prom-client';
import { type Factorize, SLICE } from './factors.js';

/** Each route has limits of its own, so a flood of batches turns no urgent request away. */
export const LIMITS = {
  urgent: { requests: 64, numbers: SLICE },
  batch: { requests: 4, numbers: 512 * SLICE },
} as const;

export type Route = keyof typeof LIMITS;

export interface Answer {
  readonly status: number;
  readonly headers: Readonly<Record<string, string>>;
  readonly body: string | Uint8Array;
}

export interface HealthReport {
  readonly ok: boolean;
  readonly underWay: Readonly<Record<Route, number>>;
  readonly tasks: number;
}

export class Routes {
  readonly #scheduler: Scheduler;
  readonly #work: Readonly<Record<Route, Factorize>>;
  readonly #underWay = { urgent: 0, batch: 0 };
  readonly #registry = new Registry();

  constructor(scheduler: Scheduler, work: Readonly<Record<Route, Factorize>>) {
    this.#scheduler = scheduler;
    this.#work = work;
    registerMetrics(scheduler, this.#registry);
  }

  /** `signal` aborts when the client goes away. This never rejects. */
  async answer(request: IncomingMessage, signal: AbortSignal): Promise<Answer> {
    const [path] = (request.url ?? '').split('?');
    if (path === '/health') return request.method === 'GET' ? this.#health() : wrongMethod('GET');
    if (path === '/metrics') return request.method === 'GET' ? this.#metrics() : wrongMethod('GET');
    if (path !== '/urgent' && path !== '/batch')
      return refusal(404, 'Try /urgent, /batch, /health or /metrics');
    if (request.method !== 'POST') return wrongMethod('POST');
    try {
      return await this.#factorize(path === '/urgent' ? 'urgent' : 'batch', request, signal);
    } catch (error) {
      if (!signal.aborted) console.error(error);
      const isFault = error instanceof ExecPlaceError && error.code === 'DEVICE_FAULT';
      return isFault ? refusal(503, 'The GPU has faulted') : refusal(500, 'The work failed');
    }
  }

  /** A fault lasts until the process ends, so the 503 tells a supervisor to restart it. */
  #health(): Answer {
    const { ok } = this.#scheduler.health();
    const report: HealthReport = { ok, underWay: this.#underWay, tasks: this.#scheduler.stats().tasks };
    return json(ok ? 200 : 503, report);
  }

  async #metrics(): Promise<Answer> {
    const headers = { 'content-type': this.#registry.contentType };
    return { status: 200, headers, body: await this.#registry.metrics() };
  }

  /** A request is refused before its body is read, so the limits bound the uploads that are held too. */
  async #factorize(route: Route, request: IncomingMessage, signal: AbortSignal): Promise<Answer> {
    const { requests, numbers } = LIMITS[route];
    const bytes = Number(request.headers['content-length']);
    if (Number.isNaN(bytes)) return refusal(411, 'Give a Content-Length');
    if (bytes % 4 !== 0) return refusal(400, `Each number takes 4 bytes, but the body has ${bytes}`);
    if (bytes / 4 > numbers) {
      return refusal(413, `/${route} takes at most ${numbers} numbers, but got ${bytes / 4}`);
    }
    if (this.#underWay[route] >= requests) {
      return refusal(503, `/${route} has ${requests} requests under way`, { 'retry-after': '1' });
    }

    this.#underWay[route]++;
    try {
      const factors = await this.#work[route](new Uint32Array(await arrayBuffer(request)), signal);
      const headers = { 'content-type': 'application/octet-stream' };
      return { status: 200, headers, body: new Uint8Array(factors.buffer) };
    } finally {
      this.#underWay[route]--;
    }
  }
}

function json(status: number, value: object, headers: Answer['headers'] = {}): Answer {
  return { status, headers: { 'content-type': 'application/json', ...headers }, body: JSON.stringify(value) };
}

function refusal(status: number, error: string, headers?: Answer['headers']): Answer {
  return json(status, { error }, headers);
}

function wrongMethod(allow: string): Answer {
  return refusal(405, `Use ${allow} here`, { allow });
}
