// The program of a pool's child process. It loads the job module, and runs each item as a pipeline would.
import { setMaxListeners } from 'node:events';
import { pathToFileURL } from 'node:url';
import { addon } from '../../../../native/binding.js';
import { explained } from '../../../../native/errors.js';
import { ExecPlace } from '../../../../places/exec-place.js';
import { invalid } from '../../../../places/validation.js';
import { type Outcome, outcomeOf } from '../../../api/pipeline/outcome.js';
import type { ItemCallback } from '../../../api/pipeline/pipeline.js';
import { Scheduler } from '../../../api/scheduler.js';
import { describeThrown, replyOfError, replyOfResult } from '../wire/replies.js';
import { decode } from '../wire/values.js';
import type { ChildConfig, Envelope, Report, Request } from './protocol.js';

const { path, device, parentPid }: ChildConfig = JSON.parse(process.argv.pop() as string);

/** A callback's signal never aborts: an item that must stop is stopped with its process. */
const { signal } = new AbortController();
setMaxListeners(0, signal);

function report(execplace: Report): void {
  // Sending fails only once the channel has closed, which ends this process.
  process.send?.({ execplace } satisfies Envelope, () => {});
}

/** The parent kills the process when it hears this. */
function reportBroken(error: unknown): void {
  report({ type: 'broken', error: describeThrown(error) });
}

async function load(scheduler: Scheduler): Promise<ItemCallback<unknown, unknown>> {
  const place = ExecPlace.device(device);
  const { default: setUp } = await import(pathToFileURL(path).href);
  if (typeof setUp !== 'function') throw invalid('Its default export', 'a function', setUp);
  const callback = await setUp({ scheduler, place });
  if (typeof callback !== 'function')
    throw invalid('What its default export returns', 'a function that runs one item', callback);
  // A place's first task makes its streams and loads the open kernels, which should not count as an item's time.
  scheduler.on(place).run([], () => {});
  await scheduler.wait();
  return callback;
}

function replyOf(outcome: Outcome): Uint8Array {
  try {
    return 'result' in outcome ? replyOfResult(outcome.result) : replyOfError(outcome.error);
  } catch (error) {
    return replyOfError(error);
  }
}

async function serve(): Promise<void> {
  const scheduler = new Scheduler();
  const callback = await load(scheduler);
  process.on('message', async ({ id: index, item }: Request) => {
    const scope = scheduler.scope();
    const running = outcomeOf(scope, () => callback(decode('item', item), scope, { index, signal }));
    // The GPU starts on this item before the next one's input occupies this thread.
    scheduler.runtime.core.sequencer.flush();
    const outcome = await running;
    const health = scheduler.health();
    if (health.ok) report({ type: 'reply', id: index, reply: replyOf(outcome) });
    else reportBroken(health.error);
  });
  report({ type: 'ready' });
}

// Only the kernel can end a process whose event loop is blocked. The parent may have died before it was asked to.
addon.dieWithParent();
if (process.ppid !== parentPid) process.exit(1);

// A service manager may signal every process at once. The parent decides when this one ends, by disconnecting.
for (const name of ['SIGINT', 'SIGTERM']) process.on(name, () => {});
process.on('disconnect', () => process.exit());
process.on('uncaughtException', (error) => reportBroken(explained('An exception went uncaught', error)));

serve().catch(reportBroken);
