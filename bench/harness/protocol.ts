// Each system is a program of its own, so that none disturbs another and a crash or a hang loses only its
// own figures. It is run as `PROGRAM SECTION ROUNDS OPERAND...` and prints one JSON sample a line.

/**
 * - `graphs` takes graph files, and waits once a round.
 * - `latency` takes a graph file, and waits for every task.
 * - `transfers` takes a size in bytes, and checks the bytes itself.
 */
export const SECTIONS = ['graphs', 'latency', 'transfers'] as const;
export type Section = (typeof SECTIONS)[number];

export const TRANSFERS = [
  'pinned-upload',
  'pinned-download',
  'pageable-upload',
  'pageable-download',
] as const;
export type Transfer = (typeof TRANSFERS)[number];

export interface Sample {
  /** A graph's name, or a transfer's. */
  readonly name: string;
  /** One for each round, warm-up included. */
  readonly seconds: readonly number[];
  /** The part of each round for which the JavaScript thread was busy. */
  readonly busySeconds?: readonly number[];
  /** What a graph's buffers hold after the last round. */
  readonly buffers?: readonly number[];
}

export function readRequest(): { section: string; rounds: number; operands: string[] } {
  const [section, rounds, ...operands] = process.argv.slice(2);
  if (section === undefined || operands.length === 0) throw new Error('expected SECTION ROUNDS OPERAND...');
  return { section, rounds: Number(rounds), operands };
}

/** Resolves once the line has left the process, so that it survives a later crash. */
export function printSample(sample: Sample): Promise<void> {
  return new Promise((resolve, reject) => {
    process.stdout.write(`${JSON.stringify(sample)}\n`, (error) => (error ? reject(error) : resolve()));
  });
}
