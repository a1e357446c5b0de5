import type { Core } from '../../core/core.js';
import type { Job } from '../../core/job.js';
import type { SyncPoint } from '../../device/streams/timeline.js';
import { BuildCostModel } from './build-cost-model.js';
import type { GraphTemplate, TemplateParts } from './graph-template.js';
import { Pattern } from './pattern.js';
import { PatternCache } from './pattern-cache.js';
import type { Segment } from './segmenter.js';

export type DispatchParts = TemplateParts & Pick<Core, 'sequencer' | 'tracer'>;

/**
 * Passes buffered jobs on: as graphs where their segment has a pattern, and otherwise one by one. Each method returns
 * whether all the jobs have retired. If not, the jobs after them may be blocked, and must not go out in a graph.
 */
export class Dispatcher {
  readonly #core: DispatchParts;
  readonly #cache: PatternCache;

  constructor(core: DispatchParts) {
    const costs = new BuildCostModel();
    this.#core = core;
    this.#cache = new PatternCache(
      costs,
      (segment, sightings) => new Pattern(core, costs, segment, sightings),
    );
  }

  send(segment: Segment): boolean {
    const { jobs } = segment;
    // A graph is timed as a whole, and a trace wants each task's own time.
    const pattern = this.#core.tracer ? undefined : this.#cache.lookUp(segment);
    if (!pattern) return this.sendSingly(jobs);

    const jobsAt = (positions: readonly number[]) =>
      positions.length === jobs.length ? jobs : positions.map((position) => jobs[position] as Job);
    let allRetired = true;
    for (const template of pattern.templates) {
      const members = jobsAt(template.positions);
      if (!(allRetired && this.#replay(template, members)) && !this.sendSingly(members)) allRetired = false;
    }
    return this.sendSingly(jobsAt(pattern.closes)) && allRetired;
  }

  sendSingly(jobs: readonly Job[]): boolean {
    const { sequencer } = this.#core;
    let allRetired = true;
    for (let i = 0; i < jobs.length; i++) {
      const job = jobs[i] as Job;
      sequencer.dispatch(job);
      if (!job.isRetired) allRetired = false;
    }
    return allRetired;
  }

  /** Returns whether it has retired the jobs. */
  #replay(template: GraphTemplate, jobs: readonly Job[]): boolean {
    const { sequencer } = this.#core;
    let end: SyncPoint | undefined;
    try {
      end = template.replay(jobs);
    } catch (error) {
      // An unexpected error fails the tasks, as it would in the eager path. Thrown on, it would leave them unsettled.
      for (const job of jobs) sequencer.fail(job, error);
      return true;
    }
    if (end === undefined) return false;
    for (let i = 0; i < jobs.length; i++) {
      const job = jobs[i] as Job;
      job.endsAt = end;
      sequencer.retirePlanned(job);
    }
    return true;
  }
}
