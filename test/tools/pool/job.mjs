// A job module whose items say what to do. Any other item is its own result.
import { appendFileSync, existsSync, readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';

const ACTS = {
  describe: ({ place }) => ({
    pid: process.pid,
    place: String(place),
    flags: process.execArgv,
    given: readFileSync('/proc/self/cmdline', 'utf8') + readFileSync('/proc/self/environ', 'utf8'),
  }),
  readBack: ({ scope, place, array }) => {
    const data = scope.data(array);
    return { data, sum: scope.on(place).run([data.readWrite()], () => 7) };
  },
  /** Waits until the file `gate` exists. */
  wait: async ({ gate }) => {
    while (!existsSync(gate)) await sleep(5);
    return process.pid;
  },
  throw: () => {
    const cause = new RangeError('deep', { cause: { plain: 1n } });
    throw Object.assign(new Error('shallow', { cause }), { name: 'OwnError', code: 'E_OWN' });
  },
  misuse: ({ scope }) => scope.data('text'),
  unsendable: ({ scope }) => new Set([scope.data(Float32Array.of(1))]),
  large: ({ bytes }) => new Uint8Array(bytes),
  chatter: () => process.send(null) && process.send({ type: 'broken' }),
  exit: () => process.exit(7),
  kill: () => process.kill(process.pid, 'SIGKILL'),
  uncaught: () => new Promise(() => setImmediate(() => JSON.parse('{'))),
  /** Replies, and leaves an exception for the next item. */
  leave: async (item) => {
    await ACTS.wait(item);
    process.prependOnceListener('message', () => JSON.parse('{'));
  },
  block: () => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0),
};

export default ({ place }) => {
  // Each start is noted in this file, and fails once the file says so.
  const starts = process.env.JOB_STARTS;
  if (starts) appendFileSync(starts, `${process.pid}\n`);
  if (starts && readFileSync(starts, 'utf8').includes('refuse')) throw new Error('The model is gone');

  return (item, scope) => {
    if (item?.log) appendFileSync(item.log, `${process.pid}\n`);
    return item?.act ? ACTS[item.act]({ ...item, scope, place }) : item;
  };
};
