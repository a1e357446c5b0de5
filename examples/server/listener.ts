// Connections: who has gone away, and how to stop without dropping an answer.
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import type { Routes } from './routes.js';

const HOST = '127.0.0.1';
const GRACE_MS = 5000;

export interface Listener extends AsyncDisposable {
  readonly url: string;
}

/** Disposing of it refuses new connections, and gives the requests under way a while to finish. */
export async function listen(routes: Routes, port: number): Promise<Listener> {
  const server = createServer(async (request, response) => {
    // The request's own 'close' comes as soon as its body has been read.
    const gone = new AbortController();
    response.once('close', () => gone.abort());

    const { status, headers, body } = await routes.answer(request, gone.signal);
    if (!server.listening) response.setHeader('connection', 'close');
    response.writeHead(status, headers).end(body);
  });
  await once(server.listen(port, HOST), 'listening');

  return {
    url: `http://${HOST}:${(server.address() as AddressInfo).port}`,
    async [Symbol.asyncDispose]() {
      const deadline = setTimeout(() => server.closeAllConnections(), GRACE_MS);
      await once(server.close(), 'close');
      clearTimeout(deadline);
    },
  };
}
