// Pools and workers on a real Redis, which each test starts for itself.
import { execFileSync, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { appendFileSync, existsSync, readFileSync } from 'node:fs';
import { connect } from 'node:net';
import { pipeline } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { createServer } from 'node:tls';
import { inspect } from 'node:util';
import { Queue } from 'bullmq';
import { ProcessPool } from 'execplace/pool';
import { Redis } from 'ioredis';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { PERSISTENT, RedisServer } from '../../../bench/pool/redis-server.js';
import { runNode, runProgram } from '../../support/program.js';
import { scratchFolder } from '../../support/scratch.js';
import {
  captureWarnings,
  isRunning,
  JOB,
  noteStartsIn,
  openPool,
  pidsIn,
  rejectionOf,
  startNode,
  until,
} from './support.js';

const MAIN = 'dist/src/tools/cli/main.js';
const PASSWORD = 'hunter2/@';
const hasRedis = spawnSync('redis-server', ['--version']).status === 0;

async function startRedis(flags = []) {
  const server = await RedisServer.open(['--requirepass', PASSWORD, ...flags]);
  const redis = server.url.replace('//', `//:${encodeURIComponent(PASSWORD)}@`);
  const client = new Redis(redis, { maxRetriesPerRequest: null }).on('error', () => {});
  onTestFinished(async () => {
    client.disconnect();
    await server[Symbol.asyncDispose]();
  });
  return { server, client, options: { redis, queue: 'q' }, warnings: captureWarnings() };
}

/** A TLS proxy in front of Redis, as hosted services have. It notes the server name that each client asks for. */
async function startProxy(redisPort) {
  const { at } = scratchFolder();
  const [key, certificate] = [at('key.pem'), at('certificate.pem')];
  const request =
    'req -x509 -newkey rsa:2048 -nodes -subj /CN=proxy -addext subjectAltName=DNS:localhost,IP:127.0.0.1';
  execFileSync('openssl', [...request.split(' '), '-keyout', key, '-out', certificate], { stdio: 'pipe' });
  const names = new Set();
  const proxy = createServer({ key: readFileSync(key), cert: readFileSync(certificate) }, (socket) => {
    names.add(socket.servername);
    pipeline(socket, connect(redisPort, '127.0.0.1'), socket, () => {});
  }).listen(0, '127.0.0.1');
  onTestFinished(() => void proxy.close());
  await once(proxy, 'listening');
  return { port: proxy.address().port, certificate, names };
}

const startWorker = ({ redis }, env = {}, job = JOB) =>
  startNode([MAIN, 'worker', job, '--queue', 'q', '--devices', '0'], { EXECPLACE_REDIS_URL: redis, ...env });

const jobKeysIn = (client) => client.keys('bull:q:*_*');

describe.skipIf(!hasRedis)('with Redis', () => {
  test('items and errors go through the queue, and leave neither jobs nor results there', async () => {
    const { client, options, warnings } = await startRedis();
    vi.stubEnv('OWN_URL', options.redis);
    onTestFinished(() => void vi.unstubAllEnvs());
    const [worker, submitter] = [await openPool(options), await openPool({ ...options, devices: [] })];

    const items = Array.from({ length: 100 }, (_, index) => ({
      text: 'payload',
      array: Int32Array.of(index),
    }));
    const results = [];
    for await (const result of submitter.map(items)) results.push(result);
    expect(results).toEqual(items);
    expect(await rejectionOf(submitter.run({ act: 'throw' }))).toMatchObject({
      code: 'E_OWN',
      cause: { message: 'deep' },
    });
    await expect(submitter.run({ act: 'exit' })).rejects.toThrow(/failed alone.*exit code 7/);
    await expect(submitter.run(new Uint8Array(2 ** 26))).rejects.toThrow(
      /the item may have at most 67108864/,
    );
    await expect(submitter.run({ act: 'large', bytes: 2 ** 26 })).rejects.toThrow(
      /the result may have at most/,
    );
    const { given } = await worker.run({ act: 'describe' });
    expect([given.includes('PATH='), given.includes('hunter2')]).toEqual([true, false]);

    await Promise.all([submitter.close(), worker.close()]);
    expect([await jobKeysIn(client), await client.keys('execplace:*'), warnings]).toEqual([[], [], []]);
    const events = (await client.xrange('bull:q:events', '-', '+')).map(([, fields]) => fields);
    const completions = events.filter(([, event]) => event === 'completed');
    expect(completions.map((fields) => fields[5])).toEqual(Array(104).fill('null'));
  });

  test('a malformed job fails alone and once, and the replies of a submitter that has gone expire', async () => {
    const { client, options, warnings } = await startRedis();
    const queue = new Queue('q', { connection: client });
    const gone = '00000000-0000-0000-0000-000000000000';
    const jobs = [{ version: 2, item: '' }, { version: 1, item: 7 }, { version: 1, item: 'AAAA' }, 'no JSON'];
    for (const [index, data] of jobs.entries())
      await queue.add('item', data, { jobId: `${gone}_${index}`, attempts: 5 });
    await client.hset(`bull:q:${gone}_3`, 'data', '{');
    await queue.add('foreign', { path: JOB }, { jobId: 'not_ours' });

    const pool = await openPool(options);
    expect(await pool.run(1)).toBe(1);
    await pool.close();
    const stream = `execplace:q:${gone}`;
    const replies = (await client.xrange(stream, '-', '+')).map(([, fields]) => fields.join()).sort();
    expect(replies).toEqual(
      [/format version 2/, /item must be a string/, /item is malformed/, /format version undefined/].map(
        (message) => expect.stringMatching(message),
      ),
    );
    expect(await client.ttl(stream)).toBeGreaterThan(0);
    expect(await jobKeysIn(client)).toEqual([]);
    expect(warnings).toContainEqual(expect.stringMatching(/Dropped the job "not_ours"/));
  });

  test.each([
    ['persistent', PERSISTENT],
    ['forgetful', []],
  ])('work goes on after the restart of a %s Redis', async (_, flags) => {
    const { at, write } = scratchFolder();
    const { server, client, options, warnings } = await startRedis(flags);
    const pool = await openPool({ ...options, depth: 1 });
    const items = [
      pool.run({ act: 'wait', gate: at('gate'), log: at('log') }),
      ...[1, 2, 3].map((n) => pool.run(n)),
    ];
    await until(async () => pidsIn(at('log')).length > 0 && (await jobKeysIn(client)).length >= 4);

    await server.kill();
    write('gate', '');
    items.push(pool.run(4));
    await until(() => warnings.length > 0);
    await server.start();
    expect(await Promise.all(items)).toEqual([pidsIn(at('log'))[0], 1, 2, 3, 4]);
    expect(warnings.join()).toMatch(/ECONNREFUSED/);
    expect(warnings.join()).not.toContain('hunter2');
  });

  test('open says that the password is wrong, or that Redis is away, and starts no process', async () => {
    const starts = scratchFolder().at('starts');
    noteStartsIn(starts);
    const { server, options } = await startRedis();
    const wrong = await rejectionOf(
      ProcessPool.open(JOB, { ...options, redis: options.redis.replace('2%', '22%') }),
    );
    await server.kill();
    const away = await rejectionOf(ProcessPool.open(JOB, options));
    const command = await runNode([MAIN, 'worker', JOB, '--redis', options.redis, '--queue', 'q']);

    const lead = `Cannot connect (Redis at 127.0.0.1:${server.port}): `;
    expect(wrong).toMatchObject({
      code: 'REDIS_ERROR',
      message: expect.stringContaining(`${lead}WRONGPASS`),
    });
    expect(away).toMatchObject({
      code: 'REDIS_ERROR',
      message: expect.stringContaining(`${lead}connect ECONNREFUSED`),
    });
    expect(command).toMatchObject({ status: 1, stderr: `execplace: ${away.message}\n` });
    expect(inspect([wrong, away], { depth: null, showHidden: true })).not.toContain('hunter2');
    expect(pidsIn(starts)).toEqual([]);
  });

  test.each([
    ['localhost', 'localhost'],
    ['127.0.0.1', false],
  ])('rediss://%s asks for the server name %s, and needs a trusted certificate', async (host, name) => {
    const { server, options } = await startRedis();
    const { port, certificate, names } = await startProxy(server.port);
    const redis = options.redis.replace('redis:', 'rediss:').replace(/@.*/, `@${host}:${port}`);
    await expect(ProcessPool.open(JOB, { ...options, redis })).rejects.toMatchObject({
      code: 'REDIS_ERROR',
      message: expect.stringContaining('self-signed certificate'),
    });

    const program = `
      import { ProcessPool } from 'execplace/pool';
      const pool = await ProcessPool.open(process.env.JOB, { devices: [0], redis: process.env.URL, queue: 'q' });
      print(await pool.run(7));
      await pool.close();`;
    expect(await runProgram(program, { JOB, URL: redis, NODE_EXTRA_CA_CERTS: certificate })).toEqual([7]);
    expect([...names]).toEqual([name]);
  });

  test.each(['kill', 'freeze'])('a pool and a worker end after a %s of Redis', async (how) => {
    const { server, options } = await startRedis();
    const worker = startWorker(options);
    const pool = await openPool({ ...options, queue: 'unserved', devices: [] });
    await until(() => worker.output.includes('Working'));
    await server[how]();
    const item = rejectionOf(pool.run(1));
    worker.child.kill('SIGTERM');
    await pool.close();
    expect(await item).toMatchObject({
      code: 'REDIS_ERROR',
      message: expect.stringMatching(/closed before.*no answer/),
    });
    expect(await worker.ended).toEqual([0, null]);
    expect(worker.output).not.toContain('hunter2');
  });

  test('open gives up on a Redis that goes away while the module starts', async () => {
    const { at, write } = scratchFolder();
    const { server, options } = await startRedis();
    write(
      'job.mjs',
      `import { existsSync, writeFileSync } from 'node:fs';
      writeFileSync(new URL('started', import.meta.url), '1');
      while (!existsSync(new URL('gate', import.meta.url))) await new Promise((go) => setTimeout(go, 5));
      export default () => () => {};`,
    );
    const worker = startWorker(options, {}, at('job.mjs'));
    await until(() => existsSync(at('started')));
    await server.kill();
    write('gate', '');
    expect(await worker.ended).toEqual([1, null]);
    expect(worker.output).toMatch(/Cannot open the queue.*no answer/);
  });

  test('close waits for a Redis that answers, though its commands are held up and its event loop is blocked', async () => {
    const { client, options } = await startRedis();
    const pool = await openPool(options);
    await client.client('PAUSE', 5500, 'WRITE');
    const item = pool.run(1);
    await client.ping();
    const closing = pool.close();
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 5100);
    expect(await Promise.all([item, closing])).toEqual([1, undefined]);
  });

  test('a result that Redis has no room for fails its item, after three runs', async () => {
    const log = scratchFolder().at('log');
    const { options, warnings } = await startRedis(['--maxmemory', '8mb']);
    const pool = await openPool(options);
    expect(await rejectionOf(pool.run({ act: 'large', bytes: 2 ** 24, log }))).toMatchObject({
      code: 'REDIS_ERROR',
      message: expect.stringMatching(/lost 3 times.*out of memory/),
    });
    expect(pidsIn(log)).toHaveLength(3);
    expect(warnings).toContainEqual(expect.stringMatching(/Dropped the job.*OOM/));
  });

  test('a worker pauses between its requests to a Redis that refuses writes, and then goes on', async () => {
    const { client, options } = await startRedis();
    const item = (await openPool({ ...options, devices: [] })).run(1);
    await until(async () => (await jobKeysIn(client)).length > 0);
    await client.config('SET', 'min-replicas-to-write', 1);
    await openPool(options);
    await sleep(500);
    const [, refusals] = /NOREPLICAS:count=(\d+)/.exec(await client.info('errorstats'));
    await client.config('SET', 'min-replicas-to-write', 0);
    expect(await item).toBe(1);
    expect(Number(refusals)).toBeLessThan(50);
  });

  test('an item outlasts workers that are killed, and SIGTERM finishes it', async () => {
    const { at, write } = scratchFolder();
    const { client, options } = await startRedis();
    const pool = await openPool({ ...options, devices: [] });
    const first = startWorker(options);
    const item = pool.run({ act: 'wait', gate: at('gate'), log: at('log') });
    await until(() => pidsIn(at('log'))[0]);
    first.child.kill('SIGKILL');
    await first.ended;
    // As if its lock had expired, and this were not its first stall.
    const [key, lock] = (await jobKeysIn(client)).sort();
    await client.multi().del(lock).hset(key, 'stc', 50).exec();

    const second = startWorker(options);
    const pid = await until(() => second.output.includes('Working') && pidsIn(at('log'))[1]);
    process.kill(-second.child.pid, 'SIGTERM');
    await until(() => second.output.includes('finishing the items in flight'));
    write('gate', '');
    expect([await item, await second.ended, isRunning(pid)]).toEqual([pid, [0, null], false]);
    expect(second.output).not.toContain('Dropped');
  });

  test('a worker whose module stops starting gives its items back, and ends', async () => {
    const starts = scratchFolder().at('starts');
    const { options } = await startRedis();
    const worker = startWorker(options, { JOB_STARTS: starts });
    const pool = await openPool({ ...options, devices: [] });
    await until(() => worker.output.includes('Working'));
    await pool.run(0);
    appendFileSync(starts, 'refuse\n');
    process.kill(pidsIn(starts)[0], 'SIGKILL');
    const item = pool.run(1);
    expect(await worker.ended).toEqual([1, null]);
    expect(worker.output).toMatch(/execplace: Gave up.*The model is gone/);
    await openPool(options);
    expect(await item).toBe(1);
  });
});

test.each([
  [['--queue', 'q'], /needs --redis, or the variable EXECPLACE_REDIS_URL/],
  [['--redis', 'redis://:hunter2@127.0.0.1:0'], /needs --queue/],
  [['redis://:hunter2@127.0.0.1:0'], /takes a job module, but got .*<a Redis URL>/],
  [['--devices', '0,'], /Each of --devices/],
])('the command refuses worker job.mjs %j', async (args, message) => {
  const outcome = await runNode([MAIN, 'worker', JOB, ...args], { EXECPLACE_REDIS_URL: '' });
  expect(outcome).toMatchObject({ status: 2, stderr: expect.stringMatching(message) });
  expect(outcome.stderr).not.toContain('hunter2');
});
