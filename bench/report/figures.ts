import type { Contender } from '../harness/contenders.js';
import type { Measurement } from '../harness/measure.js';
import type { Section, Transfer } from '../harness/protocol.js';

/** Over the timed rounds. */
export interface Figure {
  readonly median: number;
  readonly min: number;
  readonly max: number;
}

/** Measurements in the units that people read. A figure is undefined if it failed or was not asked for. */
export class Figures {
  readonly #measurements: readonly Measurement[];

  constructor(measurements: readonly Measurement[]) {
    this.#measurements = measurements;
  }

  has(section: Section): boolean {
    return this.#measurements.some((measurement) => measurement.section === section);
  }

  taskMicroseconds(contender: Contender, graph: string): Figure | undefined {
    const found = this.#find('graphs', contender, graph);
    return found && microsecondsEach(found.seconds, found.count);
  }

  javaScriptMicroseconds(graph: string): Figure | undefined {
    const found = this.#find('graphs', 'ours', graph);
    return found && microsecondsEach(found.busySeconds, found.count);
  }

  latencyMicroseconds(contender: Contender): Figure | undefined {
    const found = this.#find('latency', contender, 'chain');
    return found && microsecondsEach(found.seconds, found.count);
  }

  gigabytesPerSecond(contender: Contender, transfer: Transfer): Figure | undefined {
    const found = this.#find('transfers', contender, transfer);
    return found && summarize(found.seconds.map((seconds) => found.count / seconds / 1e9));
  }

  #find(section: Section, contender: Contender, name: string): Measurement | undefined {
    return this.#measurements.find(
      (m) => m.section === section && m.contender === contender && m.name === name,
    );
  }
}

function microsecondsEach(rounds: readonly number[], count: number): Figure {
  return summarize(rounds.map((seconds) => (seconds * 1e6) / count));
}

function summarize(values: readonly number[]): Figure {
  const sorted = values.toSorted((a, b) => a - b);
  const at = (index: number) => sorted[index] ?? Number.NaN;
  const last = sorted.length - 1;
  return { median: (at(Math.floor(last / 2)) + at(Math.ceil(last / 2))) / 2, min: at(0), max: at(last) };
}
