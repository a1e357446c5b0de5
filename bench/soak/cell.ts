// Data that knows what it should hold, so that any result can be checked at the cost of one number.
import { type Data, type ExecPlace, type Executor, Kernel, type Scheduler, type Scope } from 'execplace';

/** The words of a cell that are in use, spread evenly over it. Each holds the cell's value plus its own number. */
const MARKS = 32;
const GEOMETRY = { grid: 1, block: MARKS };

export const compileStep = () =>
  Kernel.compile({
    name: 'step',
    params: ['uint32', 'uint32', 'const uint32*', 'uint32', 'uint32*'],
    source: `extern "C" __global__ void step(unsigned salt, unsigned fromStride, const unsigned* from,
                                             unsigned toStride, unsigned* to) {
      const unsigned mark = threadIdx.x;
      to[mark * toStride] = ((from[mark * fromStride] - mark) ^ salt) * 0x9e3779b1u + mark;
    }`,
  });

export type Step = Awaited<ReturnType<typeof compileStep>>;

/** One-to-one, so a value that has gone wrong stays wrong through any number of steps. */
const stepped = (value: number, salt: number) => Math.imul(value ^ salt, 0x9e3779b1);

export function writeMarks(words: Uint32Array, value: number): Uint32Array {
  for (let mark = 0; mark < MARKS; mark++) words[(mark * words.length) / MARKS] = value + mark;
  return words;
}

export function checkMarks(words: ArrayLike<number>, value: number, what: string): void {
  for (let mark = 0; mark < MARKS; mark++) {
    const [found, expected] = [words[(mark * words.length) / MARKS], (value + mark) >>> 0];
    if (found !== expected)
      throw new Error(`Mark ${mark} of ${what} is ${found}, and should be ${expected}.`);
  }
}

export class Cell {
  readonly data: Data<'uint32'>;
  /** At this point of the program. */
  value = 0;
  readonly #stride: number;

  constructor(owner: Scheduler | Scope, bytes: number) {
    const words = bytes / Uint32Array.BYTES_PER_ELEMENT;
    this.data = owner.data({ dtype: 'uint32', shape: [words] });
    this.#stride = words / MARKS;
  }

  set(value: number): this {
    this.data.set(writeMarks(new Uint32Array(this.#stride * MARKS), value));
    this.value = value;
    return this;
  }

  /** `from` may be the cell itself. */
  compute(executor: Executor<ExecPlace>, step: Step, from: Cell, salt: number): this {
    executor.launch(step, GEOMETRY, salt, from.#stride, from.data.read(), this.#stride, this.data.write());
    this.value = stepped(from.value, salt);
    return this;
  }

  async check(what: string): Promise<void> {
    const { value } = this;
    checkMarks(await this.data.get(), value, what);
  }
}
