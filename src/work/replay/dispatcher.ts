import type { Runtime } from '../../api/runtime.js';
import type { Job } from '../../core/job.js';
import { Payback } from './build-cost-model.js';
import type { Part } from './graph-template.js';
import { Pattern } from './pattern.js';
import { PatternCache } from './pattern-cache.js';
import type { Segment } from './segmenter.js';

/** Sends jobs on, as graphs where they are known. Each call returns whether all were planned at once. */
export class Dispatcher {
  readonly #runtime: Runtime;
  readonly #cache: PatternCache;

  constructor(runtime: Runtime) {
    const payback = new Payback();
    this.#runtime = runtime;
    this.#cache = new PatternCache(
      payback,
      (segment, sightings) => new Pattern(runtime, payback, segment, sightings),
    );
  }

  send(segment: Segment): boolean {
    const { jobs } = segment;
    // A graph has one time for all its tasks, and a trace wants each task's own.
    const pattern = this.#runtime.engine.tracer ? undefined : this.#cache.sight(segment);
    if (!pattern) return this.sendSingly(jobs);

    const jobsAt = (positions: readonly number[]) =>
      positions.length === jobs.length ? jobs : positions.map((position) => jobs[position] as Job);
    let isSmooth = true;
    for (const part of pattern.parts) {
      const members = jobsAt(part.positions);
      // A graph must not go ahead of a job that was held.
      if (!(isSmooth && this.#replay(part, members)) && !this.sendSingly(members)) isSmooth = false;
    }
    return this.sendSingly(jobsAt(pattern.closes)) && isSmooth;
  }

  #replay(part: Part, members: readonly Job[]): boolean {
    const mark = part.replay(members);
    if (mark === undefined) return false;
    const { sequencer } = this.#runtime;
    for (let i = 0; i < members.length; i++) {
      const job = members[i] as Job;
      job.mark = mark;
      sequencer.finish(job);
    }
    return true;
  }

  sendSingly(jobs: readonly Job[]): boolean {
    const { sequencer } = this.#runtime;
    let isSmooth = true;
    for (let i = 0; i < jobs.length; i++) {
      const job = jobs[i] as Job;
      sequencer.admit(job);
      if (!job.isDecided) isSmooth = false;
    }
    return isSmooth;
  }
}
