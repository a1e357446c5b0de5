import { writeFileSync } from 'node:fs';
import { type ProgramName, systemOf } from './harness/contenders.js';
import { describeGpu, requireDevice } from './harness/gpu.js';
import { type Findings, type Measurement, measure } from './harness/measure.js';
import { prepareProgram } from './harness/preparation.js';
import type { Program } from './harness/program.js';
import type { Batch } from './harness/protocol.js';
import { type Options, parseList, parseOptions, USAGE } from './options.js';
import { makeReport } from './report/report.js';
import { SECTIONS, type SectionName } from './sections/index.js';

/** Rises when a field of the JSON record goes or changes its meaning. */
const JSON_VERSION = 1;

type Plan = ReadonlyMap<SectionName, readonly Batch[]>;

const failures: string[] = [];
const messageOf = (error: unknown) => (error instanceof Error ? error.message : String(error));

function planSections({ sections, cases, systems, sizes }: Options): Plan {
  const whole = sections.map((name) => [name, SECTIONS[name].plan(sizes)] as const);
  const known = new Set(
    whole.flatMap(([, batches]) => batches.flatMap(({ jobs }) => jobs.map(({ name }) => name))),
  );
  const wanted = parseList('--cases', cases, [...known]);
  const narrow = (batch: Batch) => ({
    ...batch,
    jobs: batch.jobs.filter(({ name }) => wanted.includes(name)),
  });
  const isWanted = ({ program, jobs }: Batch) => jobs.length > 0 && systems.includes(systemOf(program));
  return new Map(whole.map(([name, batches]) => [name, batches.map(narrow).filter(isWanted)]));
}

/** A program that does not build is left out, and the others still run. */
async function preparePrograms(plan: Plan, arch: string): Promise<Map<ProgramName, Program>> {
  const wanted = new Set([...plan.values()].flat().map(({ program }) => program));
  if (wanted.size === 0) throw new Error('None of these systems takes part in these sections.');
  const programs = new Map<ProgramName, Program>();
  for (const name of wanted) {
    try {
      const program = await prepareProgram(name, arch);
      if (program) programs.set(name, program);
    } catch (error) {
      failures.push(`${name} was not built. ${messageOf(error)}`);
    }
  }
  return programs;
}

async function measureSections(options: Options): Promise<Findings> {
  const plan = planSections(options);
  const programs = await preparePrograms(plan, options.arch);
  const results = [...plan].map(([section, batches]) =>
    measure(section, batches, programs, options.sizes.rounds),
  );
  failures.push(...results.flatMap((each) => each.failures));
  return {
    measurements: results.flatMap((each) => each.measurements),
    losses: results.flatMap((each) => each.losses),
  };
}

/** Says which sections it leaves out. */
function withinReach(options: Options): Options {
  const sections = options.sections.filter((name) => {
    const obstacle = SECTIONS[name].obstacle?.(process.env.EXECPLACE_DRIVER === 'simulator');
    if (obstacle) console.log(`left out ${name}: ${obstacle}`);
    return !obstacle;
  });
  return { ...options, sections };
}

function describeCheck({ section, contender, name, replayedTasks }: Measurement): string {
  return `ok ${section}: ${contender} on ${name}${replayedTasks.some(Boolean) ? ', replayed' : ''}`;
}

function report(findings: Findings, { sizes, jsonPath }: Options): void {
  const gpu = describeGpu();
  const { markdown, verdicts: targets } = makeReport(gpu, sizes, findings);
  console.log(markdown);
  if (jsonPath === undefined) return;
  const record = {
    version: JSON_VERSION,
    gpu,
    node: process.versions.node,
    sizes,
    measurements: findings.measurements,
    targets,
    failures,
  };
  writeFileSync(jsonPath, `${JSON.stringify(record, null, 2)}\n`);
}

async function run(options: Options): Promise<void> {
  switch (options.mode) {
    case 'help':
      console.log(USAGE);
      break;
    case 'build':
      await preparePrograms(planSections(options), options.arch);
      if (failures.length === 0) console.log('The peers in build/bench/ are up to date.');
      break;
    case 'check':
      await requireDevice({ timed: false });
      for (const measurement of (await measureSections(withinReach(options))).measurements)
        console.log(describeCheck(measurement));
      break;
    case 'time':
      await requireDevice({ timed: !options.sections.every((name) => SECTIONS[name].needsNoGpu) });
      report(await measureSections(withinReach(options)), options);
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
