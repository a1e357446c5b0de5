import { parseArgs } from 'node:util';
import { ExecPlace } from 'execplace';
import { describeGpu } from '../harness/gpu.js';
import { grouped } from '../report/markdown.js';
import { compileStep } from './cell.js';
import { type Reading, readGauges } from './gauges.js';
import { growthTable, HEADER, rowOf, summaryOf } from './report.js';
import { Server } from './server.js';
import { startWatchdog } from './watchdog.js';

const DEFAULT_TASKS = 50_000_000;
const READINGS = 20;
const WARM_UP_READINGS = 4;
const WATCH = { progressSeconds: 10, stallSeconds: 60 };

const USAGE = `Usage: npm run soak -- [options]

Runs a server's mix of work on two partitions, part of it under a memory limit. It checks the results, and reads
host and device memory ${READINGS} times. Growth is judged from reading ${WARM_UP_READINGS}, which ends the warm-up.

  --tasks N    run at least this many tasks (default: ${DEFAULT_TASKS}); a short run ends before the caches are warm
  --help       print this

It works with EXECPLACE_DRIVER=simulator, where RSS includes the simulated device.
It says every ${WATCH.progressSeconds} s what it is doing. If a step takes ${WATCH.stallSeconds} s, it names the step and ends with SIGKILL.
The exit status is 1 if the run fails or gives a wrong result. Growth is only reported.`;

function parseTasks(text: string): number {
  if (!/^[1-9]\d{0,11}$/.test(text)) throw new Error(`--tasks takes a positive integer, and got "${text}".`);
  return Number(text);
}

async function soak(tasks: number): Promise<void> {
  const begin = startWatchdog(WATCH);
  begin('splitting the device');
  const partition = await ExecPlace.device(0).split([32, 'rest']);
  begin('compiling the kernel');
  const step = await compileStep();
  begin('opening the schedulers');
  const server = new Server(partition.places, step);
  const device = process.env.EXECPLACE_DRIVER === 'simulator' ? 'The simulator' : describeGpu();
  console.log(`${device}; Node.js ${process.versions.node}.\n`);

  // Row by row, so that a run that is cut short still shows something.
  console.log(HEADER);
  const readings: Reading[] = [];
  const start = performance.now();
  for (let part = 1; part <= READINGS; part++) {
    for (let done = server.total('tasks'); done < (tasks * part) / READINGS; done = server.total('tasks')) {
      begin(`submitting, after ${grouped(done)} tasks`);
      await server.turn();
    }
    begin(`checking the results before reading ${part}`);
    await server.settle();
    begin(`taking reading ${part}`);
    const reading = await readGauges(server);
    readings.push(reading);
    console.log(rowOf(server.total('tasks'), (performance.now() - start) / 1e3, reading));
  }

  begin('closing');
  await server.close();
  await step.close();
  await partition.close();
  console.log(`\n${growthTable(readings.slice(WARM_UP_READINGS - 1))}\n\n${summaryOf(server)}`);
}

try {
  const { values } = parseArgs({ options: { tasks: { type: 'string' }, help: { type: 'boolean' } } });
  if (values.help) console.log(USAGE);
  else await soak(values.tasks === undefined ? DEFAULT_TASKS : parseTasks(values.tasks));
} catch (error) {
  console.error(`Error: ${error instanceof Error ? error.message : String(error)}`);
  process.exitCode = 1;
}
