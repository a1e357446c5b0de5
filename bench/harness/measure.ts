import { BUFFER_WORDS } from '../graphs/graph.js';
import type { Contender } from './contenders.js';
import { type Command, runProgram } from './program.js';
import type { Sample, Section } from './protocol.js';
import { withScratchDirectory } from './scratch.js';
import { type Case, prepareWorkload, type Sizes } from './workload.js';

/** A sample whose results were right, less its warm-up. */
export interface Measurement {
  readonly section: Section;
  readonly contender: Contender;
  readonly name: string;
  /** The tasks or bytes of one round. */
  readonly count: number;
  readonly seconds: readonly number[];
  readonly busySeconds: readonly number[];
}

export interface Results {
  readonly measurements: Measurement[];
  readonly failures: string[];
}

// Several times what the slowest system needs, and short enough that a hang does not hold a GPU for long.
const STARTUP_ALLOWANCE_SECONDS = 24;
const ROUND_ALLOWANCE_SECONDS = 3;

/** Runs the contenders one after another on the same workload. */
export function measure(
  section: Section,
  commands: ReadonlyMap<Contender, Command>,
  sizes: Sizes,
): Promise<Results> {
  return withScratchDirectory((directory) => {
    const { operands, cases } = prepareWorkload(section, sizes, directory);
    const rounds = sizes.warmUpRounds + sizes.rounds;
    const results: Results = { measurements: [], failures: [] };
    for (const [contender, command] of commands) {
      console.error(`Running ${section}: ${contender}`);
      const { samples, failure } = runProgram(
        [...command, section, String(rounds), ...operands],
        STARTUP_ALLOWANCE_SECONDS + rounds * ROUND_ALLOWANCE_SECONDS,
      );
      if (failure) results.failures.push(`${section}: ${contender} ${failure}`);

      for (const { name, count, expected } of cases) {
        const sample = samples.find((candidate) => candidate.name === name);
        // The round trip runs no kernel, so it has no buffers to check.
        const fault = faultOf(sample, rounds, contender === 'round-trip' ? undefined : expected);
        if (sample && !fault) {
          const seconds = sample.seconds.slice(sizes.warmUpRounds);
          const busySeconds = sample.busySeconds?.slice(sizes.warmUpRounds) ?? [];
          results.measurements.push({ section, contender, name, count, seconds, busySeconds });
        } else if (sample || !failure) {
          results.failures.push(`${section}: ${contender} on ${name}: ${fault}`);
        }
      }
    }
    return results;
  });
}

function faultOf(sample: Sample | undefined, rounds: number, expected: Case['expected']): string | undefined {
  if (!sample) return 'it gave no result';
  if (sample.seconds.length !== rounds) return `it ran ${sample.seconds.length} rounds of ${rounds}`;
  if (!expected) return undefined;
  const wrong = expected.findIndex((word, i) => sample.buffers?.[i] !== word);
  if (wrong < 0) return undefined;
  const where = `word ${wrong % BUFFER_WORDS} of buffer ${Math.floor(wrong / BUFFER_WORDS)}`;
  return `${where} is ${sample.buffers?.[wrong]}, and the CPU gives ${expected[wrong]}`;
}
