import { ExecPlaceError } from '../../../native/errors.js';
import type { ContextPlace } from '../../../places/context-place.js';
import { Described } from '../../../places/describing.js';
import { allClosed } from '../../../places/place-list.js';
import { inPieces } from '../../core/data/tiling.js';
import { type Action, Job } from '../../core/job.js';
import type { KernelLaunch } from '../../core/launch.js';
import type { Tenant } from '../../device/streams/place-runtime.js';
import type { LaunchGeometry } from '../../work/kernels/geometry.js';
import type { Kernel } from '../../work/kernels/kernel.js';
import { kindOfBody, kindOfLaunch } from '../../work/placement/perf-models.js';
import { PlaceLoad } from '../../work/placement/place-load.js';
import { Placement } from '../../work/placement/placement.js';
import type { Placer } from '../../work/placement/placer.js';
import type { ExternalBody } from '../../work/tasks/external-body.js';
import type { Body } from '../../work/tasks/submit-context.js';
import type { ExecutorOptions, Task } from '../../work/tasks/task.js';
import type { Launcher, PreparedLaunch } from '../parallel/loop.js';
import { LoopExecutor } from '../parallel/loop-executor.js';
import type { LoopOptions } from '../parallel/parallel-for.js';
import type { ScopeState } from '../submission/scope-state.js';
import { accessesToCopy } from './copy-accesses.js';
import { type SubmitServices, Submitter } from './submitter.js';

export interface ChooserServices extends SubmitServices {
  readonly placer: Placer;
}

/** The object behind the `Executor` of several places. It has a submitter for each, and one of them submits each task. */
export class Chooser extends Described implements Launcher {
  readonly isPreemptible: boolean;
  readonly #services: ChooserServices;
  readonly #places: readonly ContextPlace[];
  // These two have an entry for each place that was open at the latest call.
  #submitters: readonly Submitter[] = [];
  #loads: readonly PlaceLoad[] = [];
  #loops: LoopExecutor | undefined;

  constructor(
    services: ChooserServices,
    scope: ScopeState | undefined,
    places: readonly ContextPlace[],
    options: ExecutorOptions,
  ) {
    super();
    this.#services = services;
    this.#places = places;
    this.#chooseAmong(places.map((place) => new Submitter(services, scope, place, options)));
    this.isPreemptible = this.#submitters.some(({ isPreemptible }) => isPreemptible);
  }

  /** The most of any place, so that a loop has one geometry, and its reductions one result, wherever it runs. */
  get smCount(): number {
    return Math.max(...this.#places.map(({ smCount }) => smCount));
  }

  launch(kernel: Kernel, geometry: LaunchGeometry, ...args: unknown[]): Task<unknown> {
    const { submitter, job } = this.prepareLaunch(kernel, geometry, args);
    return submitter.submit(job);
  }

  parallelFor(shape: unknown, args: unknown, body: unknown, options?: LoopOptions): Task<unknown> {
    this.#loops ??= new LoopExecutor(this.#services, [this]);
    return this.#loops.parallelFor(shape, args, body, options);
  }

  copy(from: unknown, to: unknown): Task<unknown> {
    const lead = this.#lead();
    if (this.#submitters.length === 1) return lead.copy(from, to);
    const actions = this.#submitters.map((submitter) => submitter.actionToCopy());
    const job = new Job(actions[0] as Action, accessesToCopy(from, to));
    return lead.submit(this.#withPlacement(lead, job, 'copy', actions));
  }

  run(list: readonly unknown[], body: Body | ExternalBody): Task<unknown> {
    const lead = this.#lead();
    const submitters = this.#submitters;
    if (submitters.length === 1) return lead.run(list, body);
    const job = lead.jobToRun(list, body);
    // All are made now, since an action keeps the async context in which it is made.
    const actions = submitters.map((submitter) => submitter.actionToRun(body));
    return lead.submitBody(this.#withPlacement(lead, job, kindOfBody(body), actions), body);
  }

  async warmUp(list: readonly unknown[], body: ExternalBody): Promise<void> {
    this.#lead();
    await Promise.all(this.#submitters.map((submitter) => submitter.warmUp(list, body)));
  }

  prepareLaunch(kernel: Kernel, geometry: LaunchGeometry, args: unknown[], name?: string): PreparedLaunch {
    const lead = this.#lead();
    if (this.#submitters.length === 1) return lead.prepareLaunch(kernel, geometry, args, name);
    // Every place checks the geometry now, since any of them may get the task.
    const jobs = this.#submitters.map((submitter) => submitter.jobToLaunch(kernel, geometry, args, name));
    const job = jobs[0] as Job;
    const kind = kindOfLaunch(job.action.launch as KernelLaunch);
    return {
      submitter: lead,
      job: this.#withPlacement(
        lead,
        job,
        kind,
        jobs.map(({ action }) => action),
      ),
    };
  }

  #chooseAmong(submitters: readonly Submitter[]): void {
    const { taskStats } = this.#services.core;
    this.#submitters = submitters;
    this.#loads = submitters.map(loadOf);
    for (const submitter of submitters) {
      const { tenant } = loadOf(submitter);
      submitter.taskCounters = submitters.length > 1 ? taskStats.unplaced(tenant.rank) : taskStats.at(tenant);
    }
  }

  /** Drops the places that have closed, and picks the submitter. That one applies `queueLimit`, so it should have room. */
  #lead(): Submitter {
    const isOpen = ({ tenant }: PlaceLoad) => tenant.place.isOpen;
    if (!this.#loads.every(isOpen))
      this.#chooseAmong(this.#submitters.filter((submitter) => isOpen(loadOf(submitter))));
    const submitters = this.#submitters;
    if (submitters.length === 0) throw allClosed(this.#places);
    if (submitters.length > 1)
      this.#services.admission.sink.checkRunsNow(
        'a choice among places',
        "A graph's places are fixed, so name one",
      );
    const lengthAt = (submitter: Submitter) => loadOf(submitter).tenant.placeRuntime.queueLength;
    return (
      submitters.find(({ counters }) => counters.credits > 0) ??
      submitters.reduce((a, b) => (lengthAt(b) < lengthAt(a) ? b : a))
    );
  }

  /** The same job, with an action that first waits for a place. `actions` has its action at each place. */
  #withPlacement(lead: Submitter, job: Job, kind: string, actions: readonly Action[]): Job {
    const { action, accesses } = job;
    const { core, placer } = this.#services;
    const places = this.#loads;
    for (const { data, at } of accesses) {
      if (at?.kind !== 'device' || places.every(({ tenant }) => tenant.dataPlace === at)) continue;
      const why = 'not all of the places can reach it. Leave the data place out, and the data is copied over';
      throw new ExecPlaceError('INVALID_ARGUMENT', `Cannot use ${data} in ${at}: ${why}`);
    }
    const placement = new Placement(placer, {
      places,
      model: placer.models.modelFor(kind, lead.name, accesses),
      accesses: inPieces(accesses),
      action,
      taskCountersAt: ({ tenant }) => core.taskStats.at(tenant),
      actionAt: (place) => actions[places.indexOf(place)] as Action,
    });
    // The task counts at every place. If it is refused after all, a lost credit only makes a queue be counted sooner.
    for (const { counters } of this.#submitters) {
      if (counters !== lead.counters) counters.credits--;
    }
    return job.with(placement);
  }

  override toString(): string {
    return `an executor at ${this.#places.join(' or ')}`;
  }
}

function loadOf({ tenant }: Submitter): PlaceLoad {
  return PlaceLoad.at(tenant as Tenant);
}
