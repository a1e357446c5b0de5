import type { Job } from '../../core/job.js';
import type { KernelLaunch, LaunchDescriptor } from '../../core/launch.js';
import type { PlaceRuntime } from '../../device/streams/place-runtime.js';
import { bytesOf } from '../../support/hash.js';
import { isEqualGeometry } from '../kernels/geometry.js';
import type { BuildCostModel } from './build-cost-model.js';
import { GraphTemplate, type TemplateParts } from './graph-template.js';
import { groupLaunches, type Member } from './grouping.js';
import type { Segment } from './segmenter.js';

/** The structure of a segment that keeps coming back, divided into the graphs that can replay it. */
export class Pattern {
  readonly templates: readonly GraphTemplate[];
  /** The positions of its closes, which can wait until after all the graphs. */
  readonly closes: readonly number[];
  /** The places that it launches at. */
  readonly placeRuntimes: ReadonlySet<PlaceRuntime>;
  readonly #codes: Int32Array;
  /** For each position. A close has none. */
  readonly #launches: readonly (LaunchDescriptor | undefined)[];

  constructor(core: TemplateParts, costs: BuildCostModel, { jobs, codes }: Segment, sightings: number) {
    const members: Member[] = [];
    const closes: number[] = [];
    for (const [position, { action, accesses }] of jobs.entries()) {
      if (action.launch?.kind === 'kernel') members.push({ position, launch: action.launch, accesses });
      else closes.push(position);
    }
    this.templates = groupLaunches(members).map(
      (group) => new GraphTemplate(core, costs, group, sightings - 1),
    );
    this.closes = closes;
    this.placeRuntimes = new Set(members.map(({ launch }) => launch.tenant.placeRuntime));
    this.#codes = codes;
    this.#launches = jobs.map(({ action }) => action.launch);
  }

  /** The exact comparison, for a segment whose hash is the same. */
  matches({ jobs, codes }: Segment): boolean {
    if (Buffer.compare(bytesOf(codes), bytesOf(this.#codes)) !== 0) return false;
    const launches = this.#launches;
    for (let i = 0; i < jobs.length; i++) {
      const ours = launches[i];
      const theirs = (jobs[i] as Job).action.launch;
      if (theirs === ours) continue;
      if (!(ours?.kind === 'kernel' && theirs?.kind === 'kernel' && isSameNode(ours, theirs))) return false;
    }
    return true;
  }

  close(): void {
    for (const template of this.templates) template.close();
  }
}

/** Whether one graph node serves both launches, given their arguments. */
function isSameNode(a: KernelLaunch, b: KernelLaunch): boolean {
  return (
    a.kernel === b.kernel &&
    a.tenant === b.tenant &&
    a.priority === b.priority &&
    isEqualGeometry(a.geometry, b.geometry)
  );
}
