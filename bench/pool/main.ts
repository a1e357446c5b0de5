import { availableParallelism } from 'node:os';
import { parseArgs } from 'node:util';
import { describeGpu } from '../harness/gpu.js';
import { chaos } from './chaos.js';
import { faults } from './faults.js';
import { scaling } from './scaling.js';

const USAGE = `Usage: npm run bench:pool -- [--only NAME]

  faults   an illegal address and an endless kernel among 1,000 items; on the GPU, unless EXECPLACE_DRIVER=simulator
  chaos    10,000 items on three workers, while they, their children and Redis are killed
  scaling  four workers against one, and the cost of each item

The last two always use the simulator, and start a redis-server from the PATH on loopback.
The exit status is 1 if an item is lost or wrong. A missed target is only reported.`;

const BENCHMARKS = { faults, chaos, scaling };

try {
  const { only, help } = parseArgs({
    options: { only: { type: 'string' }, help: { type: 'boolean' } },
  }).values;
  const chosen = Object.entries(BENCHMARKS).filter(([name]) => only === undefined || name === only);
  if (chosen.length === 0) throw new Error(`--only takes one of ${Object.keys(BENCHMARKS).join(', ')}`);
  if (help) console.log(USAGE);
  for (const [name, run] of help ? [] : chosen) {
    if (name !== 'faults') process.env.EXECPLACE_DRIVER = 'simulator';
    const device = process.env.EXECPLACE_DRIVER === 'simulator' ? 'The simulator, and no GPU' : describeGpu();
    console.log(
      `## ${name}\n\n${device}; ${availableParallelism()} CPUs; Node.js ${process.versions.node}.\n`,
    );
    console.log(`${await run()}\n`);
  }
} catch (error) {
  console.error(`Error: ${error instanceof Error ? error.message : String(error)}`);
  process.exitCode = 1;
}
