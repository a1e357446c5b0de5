// An HTTP server whose urgent route has 16 SMs to itself, while its batch route has the rest of the GPU.
import { Scheduler } from 'execplace';
import { openDevice, runExample } from '../gpu-example.js';
import { compileKernel, factorizeInSlices, factorizeTogether } from './factors.js';
import { listen } from './listener.js';
import { parseOptions, USAGE } from './options.js';
import { Routes } from './routes.js';
import { tour } from './tour.js';

async function main(): Promise<void> {
  const { port, help } = parseOptions(process.argv.slice(2));
  if (help) return console.log(USAGE);

  // Splitting and loading stall the whole device, so both come before the first request.
  // These close in reverse, so requests end before the scheduler does.
  await using partition = await openDevice().split([16, 'rest']);
  await using kernel = await compileKernel();
  await using scheduler = new Scheduler();
  const [small, rest] = partition.places;
  const routes = new Routes(scheduler, {
    urgent: factorizeTogether(scheduler, kernel, small),
    batch: factorizeInSlices(scheduler, kernel, rest),
  });
  await using listener = await listen(routes, port ?? 0);

  const finished = port === undefined ? tour(listener.url) : interruption();
  console.log(`Listening on ${listener.url}, with ${small.smCount} + ${rest.smCount} SMs`);
  await finished;
  console.log('Stopping');
}

/** A second Ctrl-C finds no listener, and so ends the process at once. */
function interruption(): Promise<void> {
  return new Promise((resolve) => {
    for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => resolve());
  });
}

await runExample(main);
