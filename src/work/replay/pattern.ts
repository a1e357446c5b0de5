import type { Runtime } from '../../api/runtime.js';
import type { Action, Job } from '../../core/job.js';
import { GpuLaunch } from '../tasks/gpu-actions.js';
import type { Payback } from './build-cost-model.js';
import { Part } from './graph-template.js';
import { divide } from './grouping.js';
import type { Segment } from './segmenter.js';

/** The structure of a segment that keeps coming back. */
export class Pattern {
  readonly parts: readonly Part[];
  /** The positions of its closes, which can wait until after all the parts. */
  readonly closes: readonly number[];
  readonly #codes: Int32Array;
  readonly #actions: readonly Action[];

  constructor(runtime: Runtime, payback: Payback, { jobs, codes }: Segment, sightings: number) {
    const isLaunch = ({ action }: Job) => action instanceof GpuLaunch;
    const positions = new Map(jobs.map((job, position) => [job, position]));
    const positionsOf = (some: Job[]) => some.map((job) => positions.get(job) as number);
    this.parts = divide(jobs.filter(isLaunch)).map(
      (members) => new Part(runtime, payback, members, positionsOf(members), sightings - 1),
    );
    this.closes = positionsOf(jobs.filter((job) => !isLaunch(job)));
    this.#codes = codes;
    this.#actions = jobs.map(({ action }) => action);
  }

  /** Exact, where the hash is only likely. */
  matches({ jobs, codes }: Segment): boolean {
    if (Buffer.compare(bytesOf(codes), bytesOf(this.#codes)) !== 0) return false;
    for (let i = 0; i < jobs.length; i++) {
      const ours = this.#actions[i];
      const theirs = (jobs[i] as Job).action;
      if (theirs === ours) continue;
      if (!(ours instanceof GpuLaunch && theirs instanceof GpuLaunch && ours.isLike(theirs))) return false;
    }
    return true;
  }

  close(): void {
    for (const part of this.parts) part.close();
  }
}

function bytesOf({ buffer, byteOffset, byteLength }: Int32Array): Uint8Array {
  return new Uint8Array(buffer, byteOffset, byteLength);
}
