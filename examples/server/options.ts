import { parseArgs } from 'node:util';

export const USAGE = `Usage: node dist/examples/server/main.js [--port n]

Serves the least prime factors of numbers on 127.0.0.1. With no port, it tries its own routes and exits.

  --port n     serve until Ctrl-C; 0 takes any free port
  -h, --help   show this text

  POST /urgent   a few numbers, joined with other requests' on a partition of their own
  POST /batch    many numbers, on the rest of the GPU
  GET /health    whether the GPU works, and the load
  GET /metrics   figures for Prometheus

Numbers go both ways as unsigned little-endian 32-bit integers. To factorize 91:
  printf '\\133\\0\\0\\0' | curl -s --data-binary @- 127.0.0.1:8080/urgent | od -An -tu4`;

const FLAGS = { port: { type: 'string' }, help: { type: 'boolean', short: 'h' } } as const;

export function parseOptions(args: string[]): { port: number | undefined; help: boolean } {
  const { port, help = false } = parseArgs({ args, options: FLAGS }).values;
  if (port === undefined) return { port, help };
  if (/^\d+$/.test(port) && Number(port) <= 65_535) return { port: Number(port), help };
  throw new Error(`--port must be a whole number from 0 to 65535, but got ${JSON.stringify(port)}`);
}
