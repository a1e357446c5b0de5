import { ExecPlaceError } from '../../../native/errors.js';
import type { ContextPlace } from '../../../places/context-place.js';
import { Described } from '../../../places/describing.js';
import { allClosed } from '../../../places/place-list.js';
import { inPieces } from '../../core/data/tiling.js';
import { type Action, Job } from '../../core/job.js';
import type { Site } from '../../device/streams/place-runtime.js';
import type { LaunchGeometry } from '../../work/kernels/geometry.js';
import type { Kernel } from '../../work/kernels/kernel.js';
import { kindOfBody, kindOfLaunch } from '../../work/placement/perf-models.js';
import { Post } from '../../work/placement/place-load.js';
import { Choice } from '../../work/placement/placement.js';
import type { ExternalBody } from '../../work/tasks/external-body.js';
import type { GpuLaunch } from '../../work/tasks/gpu-actions.js';
import type { Body } from '../../work/tasks/submit-context.js';
import { type Launcher, type Offer, parallelFor } from '../parallel/loop.js';
import type { Runtime } from '../runtime.js';
import type { ScopeState } from '../submission/scope-state.js';
import type { ExecutorOptions, Task } from './executor.js';
import { Submitter, submitBody } from './submitter.js';

/** The `Executor` of several places. Their own submitters check a task, and one of them submits it. */
export class Chooser extends Described implements Launcher {
  readonly #runtime: Runtime;
  readonly #places: readonly ContextPlace[];
  /** Of the places that were open at the latest call. */
  #submitters: readonly Submitter[];
  #posts: readonly Post[];

  constructor(
    runtime: Runtime,
    scope: ScopeState | undefined,
    places: readonly ContextPlace[],
    options: ExecutorOptions,
  ) {
    super();
    this.#runtime = runtime;
    this.#places = places;
    this.#submitters = places.map((place) => new Submitter(runtime, scope, place, options));
    this.#posts = this.#submitters.map(postOf);
  }

  launch(kernel: Kernel, geometry: LaunchGeometry, ...values: unknown[]): Task<unknown> {
    const { submitter, job } = this.offerLaunch(kernel, geometry, values);
    return submitter.submit(job);
  }

  /** So that a loop has one geometry, and its reductions one result, wherever it runs. */
  get smCount(): number {
    return Math.max(...this.#places.map(({ smCount }) => smCount));
  }

  parallelFor(shape: unknown, args: unknown, body: unknown): Task<unknown> {
    return parallelFor({ runtime: this.#runtime, launchers: [this], rounds: 1 }, shape, args, body);
  }

  offerLaunch(kernel: Kernel, geometry: LaunchGeometry, values: unknown[]): Offer {
    const lead = this.#lead();
    if (this.#posts.length === 1) return lead.offerLaunch(kernel, geometry, values);
    const posts = this.#posts;
    const jobs = this.#submitters.map((submitter) => submitter.jobToLaunch(kernel, geometry, values));
    const job = jobs[0] as Job;
    const actionAt = (post: Post) => (jobs[posts.indexOf(post)] as Job).action;
    return {
      submitter: lead,
      job: this.#withChoice(lead, job, kindOfLaunch(job.action as GpuLaunch), actionAt),
    };
  }

  run(list: readonly unknown[], body: Body | ExternalBody): Task<unknown> {
    const lead = this.#lead();
    if (this.#posts.length === 1) return lead.run(list, body);
    // A body's action looks at its site only in its turn, so one action serves for all.
    const { runtime, name, priority, site, tally, scope, signals } = lead;
    const origin = { runtime, name, priority, site, tally, scope, signals };
    return submitBody(origin, list, body, (job) => {
      const actionAt = (post: Post) => {
        origin.site = post.site;
        return job.action;
      };
      return lead.submit(this.#withChoice(lead, job, kindOfBody(body), actionAt));
    });
  }

  /** Leaves out the places that have closed. Of the others it gives one with room, since `queueLimit` is its to judge. */
  #lead(): Submitter {
    const isOpen = ({ site }: Post) => site.station.place.isOpen;
    if (!this.#posts.every(isOpen)) {
      this.#submitters = this.#submitters.filter((submitter) => isOpen(postOf(submitter)));
      this.#posts = this.#submitters.map(postOf);
    }
    const submitters = this.#submitters;
    if (submitters.length === 0) throw allClosed(this.#places);
    if (this.#posts.length > 1)
      this.#runtime.recording?.refuse('a choice among places', "A graph's places are fixed, so name one");
    const pendingAt = (submitter: Submitter) => postOf(submitter).site.station.pending;
    return (
      submitters.find(({ tally }) => tally.allowance > 0) ??
      submitters.reduce((a, b) => (pendingAt(b) < pendingAt(a) ? b : a))
    );
  }

  #withChoice(lead: Submitter, job: Job, kind: string, actionAt: (post: Post) => Action): Job {
    const { action, accesses, values } = job;
    const posts = this.#posts;
    for (const { data, at } of accesses) {
      if (at?.kind !== 'device' || posts.every(({ site }) => site.dataPlace === at)) continue;
      const why = 'not all of the places can reach it. Leave the data place out, and the data is copied over';
      throw new ExecPlaceError('INVALID_ARGUMENT', `Cannot use ${data} in ${at}: ${why}`);
    }
    const { lobby } = this.#runtime;
    const times = lobby.kinds.timesOf(kind, lead.name, accesses);
    const choice = new Choice(lobby, { posts, times, accesses: inPieces(accesses), action, actionAt });
    // Should the job be refused, an allowance that is too low only brings the next count forward.
    for (const { tally } of this.#submitters) {
      if (tally !== lead.tally) tally.allowance--;
    }
    return new Job(choice, accesses, values);
  }

  override toString(): string {
    return `an executor at ${this.#places.join(' or ')}`;
  }
}

function postOf({ site }: Submitter): Post {
  return Post.at(site as Site);
}
