// The policy for which consecutive loops become one kernel. There are no driver calls here.
import type { LogicalData } from '../../core/data/logical-data.js';
import { isSameRange, isSmall, type Stage, type Use } from './stage.js';

/** These keep a kernel quick to compile, and its parameters within 4 KiB. */
const MOST_STAGES = 32;
const MOST_ARGUMENTS = 384;

const conflict = ({ access: a }: Use, { access: b }: Use) =>
  a.data.whole === b.data.whole && (a.writes || b.writes);

const usesOf = (stages: readonly Stage[]) => stages.flatMap(({ uses }) => uses);

/**
 * The stages of one kernel. Every block runs the scalar ones first, each for itself. The others share one range, and each
 * thread runs all of them for an iteration.
 */
export class Group {
  readonly scalars: Stage[] = [];
  readonly pointwise: Stage[] = [];

  get stages(): Stage[] {
    return [...this.scalars, ...this.pointwise];
  }

  /** The stage whose geometry the kernel gets. A sum's order depends on that, so a reduction decides it. */
  get lead(): Stage {
    const reduces = ({ launch }: Stage) =>
      launch.kernel.loop.parameters.some(({ kind }) => kind === 'reduction');
    return this.pointwise.find(reduces) ?? this.pointwise[0] ?? (this.scalars[0] as Stage);
  }

  /** The first use of each data that the kernel keeps in shared memory or in registers, where its stages need no memory. */
  held(temporaries: ReadonlySet<LogicalData>): Map<LogicalData, Use> {
    const uses = usesOf(this.stages);
    const held = new Map<LogicalData, Use>();
    for (const { isScalar, uses: own } of this.stages) {
      for (const { access, isOwn } of own) {
        const all = uses.filter((use) => use.access.data === access.data);
        if (access.writes && (isScalar || (isOwn && (all.length > 1 || temporaries.has(access.data)))))
          held.set(access.data, all[0] as Use);
      }
    }
    return held;
  }

  accepts(stage: Stage): boolean {
    if (!this.#hasRoomFor(stage)) return false;
    if (!(stage.isScalar ? this.pointwise.length === 0 : this.#acceptsRangeOf(stage))) return false;
    return this.stages.every(({ isScalar, uses }) =>
      uses.every((earlier) =>
        stage.uses.every((use) => {
          if (!conflict(earlier, use)) return true;
          if (earlier.access.data !== use.access.data) return false;
          return isScalar ? stage.isScalar || !use.access.writes : earlier.isOwn && use.isOwn;
        }),
      ),
    );
  }

  #hasRoomFor(stage: Stage): boolean {
    const stages = [...this.stages, stage];
    const { isWide } = stage.launch.kernel.loop;
    const preambles = new Set(['', ...stages.map(({ launch }) => launch.kernel.loop.preamble)]);
    return (
      stages.length <= MOST_STAGES &&
      stages.reduce((sum, { job }) => sum + job.args.length, 0) <= MOST_ARGUMENTS &&
      stages.every(({ launch }) => launch.kernel.loop.isWide === isWide) &&
      preambles.size <= 2
    );
  }

  #acceptsRangeOf(stage: Stage): boolean {
    const [first] = this.pointwise;
    if (first)
      return isSameRange(first.launch.kernel.loop, first.job.args, stage.launch.kernel.loop, stage.job.args);
    // One block stores the scalars. So none may have an old value that another block has yet to read.
    const overwritesInput = [...this.held(new Set()).values()].some(({ access }) => access.reads);
    return !overwritesInput && [...this.scalars, stage].every(({ launch, job }) => isSmall(launch, job.args));
  }
}

/**
 * Divides consecutive launches of one tenant into groups, in an order in which these may run. `startsRound` may keep a
 * stage out of a group that would accept it.
 */
export function groupsOf(
  stages: readonly Stage[],
  startsRound?: (group: Group, stage: Stage) => boolean,
): Group[] {
  const groups: Group[] = [];
  for (const stage of stages) {
    const last = groups.at(-1);
    // A loop may overtake scalar stages, such as the finish of its predecessor's reductions.
    const mayOvertake =
      last?.pointwise.length === 0 &&
      !stage.isScalar &&
      !usesOf(last.scalars).some((earlier) => stage.uses.some((use) => conflict(earlier, use)));
    const candidates = groups.slice(mayOvertake ? -2 : -1);
    const group =
      candidates.find((each) => each.accepts(stage) && !startsRound?.(each, stage)) ?? new Group();
    if (!candidates.includes(group)) groups.push(group);
    (stage.isScalar ? group.scalars : group.pointwise).push(stage);
  }
  return groups;
}
