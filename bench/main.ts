import { writeFileSync } from 'node:fs';
import { type Contender, commandOf, contendersOf } from './harness/contenders.js';
import { describeGpu, requireDevice } from './harness/gpu.js';
import { type Measurement, measure } from './harness/measure.js';
import type { Command } from './harness/program.js';
import { type Options, parseOptions, USAGE } from './options.js';
import { Figures } from './report/figures.js';
import { renderReport } from './report/markdown.js';
import { judge } from './report/targets.js';

const failures: string[] = [];
const messageOf = (error: unknown) => (error instanceof Error ? error.message : String(error));

/** A contender that does not build is left out, and the others still run. */
async function buildContenders({ sections, systems, arch }: Options): Promise<Map<Contender, Command>> {
  const wanted = new Set(sections.flatMap((section) => contendersOf(section, systems)));
  if (wanted.size === 0)
    throw new Error('CUDASTF runs only the graphs, so these options leave nothing to do.');
  const commands = new Map<Contender, Command>();
  for (const contender of wanted) {
    try {
      commands.set(contender, await commandOf(contender, arch));
    } catch (error) {
      failures.push(`${contender} was not built. ${messageOf(error)}`);
    }
  }
  return commands;
}

async function measureSections(options: Options): Promise<Measurement[]> {
  const commands = await buildContenders(options);
  const measurements: Measurement[] = [];
  for (const section of options.sections) {
    const contenders = contendersOf(section, options.systems);
    const entrants = new Map([...commands].filter(([contender]) => contenders.includes(contender)));
    const results = await measure(section, entrants, options.sizes);
    measurements.push(...results.measurements);
    failures.push(...results.failures);
  }
  return measurements;
}

function report(measurements: readonly Measurement[], { sizes, jsonPath }: Options): void {
  const gpu = describeGpu();
  const figures = new Figures(measurements);
  const targets = judge(figures);
  console.log(renderReport(gpu, sizes, figures, targets));
  if (jsonPath === undefined) return;
  const record = { gpu, node: process.versions.node, sizes, measurements, targets, failures };
  writeFileSync(jsonPath, `${JSON.stringify(record, null, 2)}\n`);
}

async function run(options: Options): Promise<void> {
  switch (options.mode) {
    case 'help':
      console.log(USAGE);
      break;
    case 'build':
      await buildContenders(options);
      if (failures.length === 0) console.log('The peers in build/bench/ are up to date.');
      break;
    case 'check':
      await requireDevice({ timed: false });
      for (const { section, name } of await measureSections(options)) console.log(`ok ${section}: ${name}`);
      break;
    case 'time':
      await requireDevice({ timed: true });
      report(await measureSections(options), options);
      break;
  }
}

try {
  await run(parseOptions(process.argv.slice(2)));
} catch (error) {
  failures.push(messageOf(error));
}
for (const failure of failures) console.error(`Error: ${failure}`);
process.exitCode = failures.length > 0 ? 1 : 0;
