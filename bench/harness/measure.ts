import { operationsOf } from '../../examples/cholesky/arithmetic.js';
import type { Contender, ProgramName } from './contenders.js';
import { expectationOf } from './expectation.js';
import { type Program, runProgram } from './program.js';
import type { Batch, Expectation, Footprint, Job, Sample, Work } from './protocol.js';

/** A sample whose results were right, less its warm-up. */
export interface Measurement {
  readonly section: string;
  readonly contender: Contender;
  readonly name: string;
  /** The tasks, calls, iterations, items, bytes or floating-point operations of one round. */
  readonly count: number;
  readonly warmUpRounds: number;
  readonly seconds: number[];
  readonly busySeconds: number[];
  readonly replayedTasks: number[];
  readonly fusedTasks: number[];
  readonly copiedBytes: number[];
  readonly evictions: number[];
  /** In the first pass. */
  readonly bytesCopied: number | undefined;
  readonly footprints: readonly Footprint[] | undefined;
  readonly bulkRate: number | undefined;
  readonly idleShare: number | undefined;
  readonly colocation: Sample['colocation'];
  readonly sms: Sample['sms'];
  readonly remark: string | undefined;
}

/** A job that ran, and gave no sample or a wrong one. */
export type Loss = Pick<Measurement, 'section' | 'contender' | 'name'>;

export interface Findings {
  readonly measurements: Measurement[];
  readonly losses: Loss[];
}

export interface Results extends Findings {
  readonly failures: string[];
}

// Several times what the slowest batch needs, and short enough that a hang does not hold a GPU for long.
const FIXED_ALLOWANCE_SECONDS = 40;
const ROUND_ALLOWANCE_SECONDS = 4;

/** Runs a section's batches one after another. Those whose program is missing are left out. */
export function measure(
  section: string,
  batches: readonly Batch[],
  programs: ReadonlyMap<ProgramName, Program>,
  timedRounds: number,
): Results {
  const timeout = FIXED_ALLOWANCE_SECONDS + timedRounds * ROUND_ALLOWANCE_SECONDS;
  const results: Results = { measurements: [], losses: [], failures: [] };
  const expectations = new Map<string, Expectation>();
  const expectationFor = (job: Job) => {
    const expectation = expectations.get(job.name) ?? expectationOf(job);
    expectations.set(job.name, expectation);
    // The round trip runs no kernel, so it has no values to check.
    return job.contender === 'round-trip' ? undefined : expectation;
  };

  for (const batch of batches) {
    const program = programs.get(batch.program);
    if (!program) continue;
    const title = `${section}: ${[...new Set(batch.jobs.map((job) => job.contender))].join(' and ')}`;
    console.error(`[${process.uptime().toFixed(0)} s] Running ${title}`);
    const { samples, failure } = runProgram(program, batch, timeout + (batch.startUpSeconds ?? 0));
    if (failure) results.failures.push(`${title} ${failure}`);

    for (const job of batch.jobs) {
      for (const name of sampleNamesOf(job)) {
        const sample = samples.find((found) => found.contender === job.contender && found.name === name);
        const fault = sample ? faultOf(sample, job.rounds, expectationFor(job)) : 'it gave no result';
        if (fault) results.losses.push({ section, contender: job.contender, name });
        if (sample && !fault) pool(results.measurements, measurementOf(section, job, sample));
        else if (sample || !failure)
          results.failures.push(`${section}: ${job.contender} on ${name}: ${fault}`);
      }
    }
  }
  return results;
}

const SERIES = ['seconds', 'busySeconds', 'replayedTasks', 'fusedTasks', 'copiedBytes', 'evictions'] as const;

/** The rounds of all passes make one measurement. */
function pool(measurements: Measurement[], next: Measurement): void {
  const earlier = measurements.find(
    ({ contender, name }) => contender === next.contender && name === next.name,
  );
  if (!earlier) measurements.push(next);
  for (const series of SERIES) earlier?.[series].push(...next[series]);
}

function sampleNamesOf({ name, work }: Job): string[] {
  return work.kind === 'transfers' ? [`${name}-upload`, `${name}-download`] : [name];
}

function faultOf(sample: Sample, rounds: number, expected: Expectation | undefined): string | undefined {
  if (sample.seconds.length !== rounds) return `it ran ${sample.seconds.length} rounds of ${rounds}`;
  if (!expected) return undefined;
  const valueAt = (i: number) => sample.values?.[i] ?? Number.NaN;
  const wrong = expected.values.findIndex(
    (value, i) => !(Math.abs(valueAt(i) - value) <= expected.tolerance),
  );
  if (wrong < 0) return undefined;
  return `value ${wrong} is ${valueAt(wrong)}, and should be ${expected.values[wrong]}`;
}

function measurementOf(section: string, { work, warmUpRounds }: Job, sample: Sample): Measurement {
  const timed = (rounds: readonly number[] = []) => rounds.slice(warmUpRounds);
  return {
    section,
    contender: sample.contender,
    name: sample.name,
    count: countOf(work),
    warmUpRounds,
    seconds: timed(sample.seconds),
    busySeconds: timed(sample.busySeconds),
    replayedTasks: timed(sample.replayedTasks),
    fusedTasks: timed(sample.fusedTasks),
    copiedBytes: timed(sample.copiedBytes),
    evictions: timed(sample.evictions),
    bytesCopied: sample.bytesCopied,
    footprints: sample.footprints,
    bulkRate: sample.bulkRate,
    idleShare: sample.idleShare,
    colocation: sample.colocation,
    sms: sample.sms,
    remark: sample.remark,
  };
}

function countOf(work: Work): number {
  if (work.kind === 'loop' || work.kind === 'calls' || work.kind === 'choice') return work.roundTasks;
  if (work.kind === 'requests') return work.batch;
  if (work.kind === 'callers') return work.roundRequests;
  if (work.kind === 'load' || work.kind === 'bulk' || work.kind === 'changing-load') return 1;
  if (work.kind === 'survey') return 2;
  if (work.kind === 'pipeline') return work.roundItems;
  if (work.kind === 'growth') return work.units * work.repeats;
  if (work.kind === 'vectors') return work.roundCalls * work.callBytes;
  if (work.kind === 'pointwise') return work.roundCalls;
  if (work.kind === 'poisson') return work.roundIterations;
  if (work.kind === 'cholesky') return operationsOf(work.size);
  if (work.kind === 'streaming') return work.roundSweeps * work.chunks * work.chunkBytes;
  return work.kind === 'heat' ? work.roundSteps : work.bytes;
}
