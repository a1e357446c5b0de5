import type { Contender } from '../harness/contenders.js';
import type { Loss, Measurement } from '../harness/measure.js';

/** Over the timed rounds. */
export interface Figure {
  readonly median: number;
  readonly min: number;
  readonly max: number;
}

/** One section's measurements in the units that people read. What failed or was not asked for is undefined. */
export class Figures {
  readonly #measurements: readonly Measurement[];
  readonly #losses: readonly Loss[];

  constructor(measurements: readonly Measurement[], losses: readonly Loss[]) {
    this.#measurements = measurements;
    this.#losses = losses;
  }

  hasFailed(contender: Contender, name: string): boolean {
    return this.#losses.some((loss) => loss.contender === contender && loss.name === name);
  }

  find(contender: Contender, name: string): Measurement | undefined {
    return this.#measurements.find((found) => found.contender === contender && found.name === name);
  }

  taskMicroseconds(contender: Contender, name: string): Figure | undefined {
    const found = this.find(contender, name);
    return found && summarize(found.seconds.map((seconds) => (seconds * 1e6) / found.count));
  }

  javaScriptMicroseconds(contender: Contender, name: string): Figure | undefined {
    const found = this.find(contender, name);
    return found && summarize(found.busySeconds.map((seconds) => (seconds * 1e6) / found.count));
  }

  gigabytesPerSecond(contender: Contender, name: string): Figure | undefined {
    const found = this.find(contender, name);
    return found && summarize(found.seconds.map((seconds) => found.count / seconds / 1e9));
  }

  /** The median time per task. A missing one is NaN, and so is all that is computed from it. */
  median(contender: Contender, name: string): number {
    return medianOf(this.taskMicroseconds(contender, name));
  }

  /** For two that took turns: the median ratio of a round's time per task to that of the other's round beside it. */
  pairedRatio(
    first: [Contender, string],
    second: [Contender, string],
    series: 'seconds' | 'busySeconds' = 'seconds',
  ): number {
    const [a, b] = [this.find(...first), this.find(...second)];
    if (!a || !b) return Number.NaN;
    const ratios = a[series].map((seconds, round) => seconds / (b[series][round] ?? Number.NaN));
    return (medianOf(summarize(ratios)) * b.count) / a.count;
  }

  /** Of the tasks in the timed rounds, with automatic replay. */
  replayedShare(name: string): number {
    const found = this.find('ours-auto', name);
    if (!found) return Number.NaN;
    return found.replayedTasks.reduce((sum, tasks) => sum + tasks, 0) / (found.count * found.seconds.length);
  }
}

export const medianOf = (figure: Figure | undefined): number => figure?.median ?? Number.NaN;

export function summarize(values: readonly number[]): Figure | undefined {
  if (values.length === 0) return undefined;
  const sorted = values.toSorted((a, b) => a - b);
  const at = (index: number) => sorted[index] ?? Number.NaN;
  const last = sorted.length - 1;
  return { median: (at(Math.floor(last / 2)) + at(Math.ceil(last / 2))) / 2, min: at(0), max: at(last) };
}
