import { writeFileSync } from 'node:fs';
import { type ProgramName, systemOf } from './harness/contenders.js';
import { describeGpu, requireDevice } from './harness/gpu.js';
import { type Findings, type Measurement, measure } from './harness/measure.js';
import { prepareProgram } from './harness/preparation.js';
import type { Program } from './harness/program.js';
import type { Batch } from './harness/protocol.js';
import { type Options, parseList, parseOptions, USAGE } from './options.js';
import { headingOf, makeReport } from './report/report.js';
import type { Verdict } from './report/targets.js';
import { SECTIONS, type SectionName } from './sections/index.js';

/** Rises when a field of the JSON record goes or changes its meaning. */
const JSON_VERSION = 1;

type Plan = ReadonlyMap<SectionName, readonly Batch[]>;

const failures: string[] = [];
const messageOf = (error: unknown) => (error instanceof Error ? error.message : String(error));

function fail(message: string): void {
  failures.push(message);
  console.error(`Error: ${message}`);
  process.exitCode = 1;
}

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
      fail(`${name} was not built. ${messageOf(error)}`);
    }
  }
  return programs;
}

/** Builds first. A section then runs only when it is asked for, so each can be shown before the next starts. */
async function* measureSections(options: Options): AsyncGenerator<[SectionName, Findings]> {
  const plan = planSections(options);
  const programs = await preparePrograms(plan, options.arch);
  for (const [section, batches] of plan) {
    const results = measure(section, batches, programs, options.sizes.rounds);
    for (const failure of results.failures) fail(failure);
    yield [section, results];
  }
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

/** The report and the record grow by a section at a time, so a run that is cut short keeps those that are done. */
async function timeSections(options: Options): Promise<void> {
  const { sizes, jsonPath } = options;
  const record = {
    version: JSON_VERSION,
    gpu: describeGpu(),
    node: process.versions.node,
    sizes,
    measurements: [] as Measurement[],
    targets: [] as Verdict[],
    failures,
  };
  console.log(headingOf(record.gpu));
  for await (const [section, findings] of measureSections(options)) {
    if (findings.measurements.length > 0) {
      const { markdown, verdicts } = makeReport(section, sizes, findings);
      console.log(`\n${markdown}`);
      record.measurements.push(...findings.measurements);
      record.targets.push(...verdicts);
    }
    if (jsonPath !== undefined) writeFileSync(jsonPath, `${JSON.stringify(record, null, 2)}\n`);
  }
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
      for await (const [, { measurements }] of measureSections(withinReach(options)))
        for (const measurement of measurements) console.log(describeCheck(measurement));
      break;
    case 'time':
      await requireDevice({ timed: !options.sections.every((name) => SECTIONS[name].needsNoGpu) });
      await timeSections(withinReach(options));
      break;
  }
}

try {
  await run(parseOptions(process.argv.slice(2)));
} catch (error) {
  fail(messageOf(error));
}
