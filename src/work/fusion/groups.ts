// The policy for which consecutive loops become one kernel. There are no driver calls here.
import type { DataAccess, LogicalData } from '../../core/data/logical-data.js';
import { isSameRange, isSmall, type Stage, type Use } from './stage.js';

/** These keep a kernel quick to compile, and its parameters within 4 KiB. */
const MOST_STAGES = 32;
const MOST_ARGUMENTS = 384;

/** Consecutive launches of one tenant. */
export interface Run {
  readonly stages: readonly Stage[];
  /** Data without views that is closed, and that nothing but these stages uses. */
  readonly temporaries: ReadonlySet<LogicalData>;
  /** Whether its kernels can be given a counter that starts at zero, by which their last block knows itself. */
  readonly hasCounter: boolean;
}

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
  readonly #hasCounter: boolean;
  /** How many uses the run has of each temporary. */
  readonly #useCounts: ReadonlyMap<LogicalData, number>;

  constructor(hasCounter: boolean, useCounts: ReadonlyMap<LogicalData, number>) {
    this.#hasCounter = hasCounter;
    this.#useCounts = useCounts;
  }

  get stages(): Stage[] {
    return [...this.scalars, ...this.pointwise];
  }

  /** The stage whose geometry the kernel gets. A sum's order depends on that, so a reduction decides it. */
  get lead(): Stage {
    const reduces = ({ launch }: Stage) =>
      launch.kernel.loop.parameters.some(({ kind }) => kind === 'reduction');
    return this.pointwise.find(reduces) ?? this.pointwise[0] ?? (this.scalars[0] as Stage);
  }

  /** The data that the kernel keeps in shared memory or in registers. */
  get held(): LogicalData[] {
    const isHeld = ({ access: { data, writes }, isOwn }: Use, { isScalar }: Stage) =>
      writes && (isScalar || (isOwn && (this.#accessesTo(data).length > 1 || this.#isLocal(data))));
    return [
      ...new Set(
        this.stages.flatMap((stage) =>
          stage.uses.flatMap((use) => (isHeld(use, stage) ? use.access.data : [])),
        ),
      ),
    ];
  }

  /** The held data that needs no memory. */
  get elided(): LogicalData[] {
    return this.held.filter((data) => this.#isLocal(data) && !this.#readsOld(data));
  }

  /** Whether its scalar stages change data whose old value they need. A block that starts late must still find that. */
  get updatesScalars(): boolean {
    return usesOf(this.scalars).some(({ access: { data, writes } }) => writes && this.#readsOld(data));
  }

  #accessesTo(data: LogicalData): DataAccess[] {
    return usesOf(this.stages).flatMap(({ access }) => (access.data === data ? access : []));
  }

  #readsOld(data: LogicalData): boolean {
    return this.#accessesTo(data)[0]?.reads === true;
  }

  /** Whether it is a temporary that no other group uses. */
  #isLocal(data: LogicalData): boolean {
    return this.#useCounts.get(data) === this.#accessesTo(data).length;
  }

  accepts(stage: Stage): boolean {
    const fits = stage.isScalar ? this.pointwise.length === 0 : this.#acceptsRangeOf(stage);
    if (!fits || !this.#hasRoomFor(stage) || this.#isNewRound(stage)) return false;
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

  #acceptsRangeOf(stage: Stage): boolean {
    const [first] = this.pointwise;
    if (first)
      return isSameRange(first.launch.kernel.loop, first.job.args, stage.launch.kernel.loop, stage.job.args);
    if (this.updatesScalars && !this.#hasCounter) return false;
    return [...this.scalars, stage].every(({ launch, job }) => isSmall(launch, job.args));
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

  /**
   * A group ends with a round of the program's loop, so that all rounds share a few kernels. A round starts where the first
   * kernel comes again and no temporary is half used. Rounds that feed each other are still joined, up to half the limit.
   */
  #isNewRound({ launch, uses }: Stage): boolean {
    if (launch.kernel !== this.pointwise[0]?.launch.kernel) return false;
    const written = usesOf(this.stages).flatMap(({ access }) => (access.writes ? access.data : []));
    if (written.some((data) => this.#useCounts.has(data) && !this.#isLocal(data))) return false;
    return (
      2 * this.stages.length >= MOST_STAGES ||
      !uses.some(({ access }) => access.reads && written.includes(access.data))
    );
  }
}

/** The groups may run in the order that is given. */
export function groupsOf({ stages, temporaries, hasCounter }: Run): Group[] {
  const useCounts = new Map<LogicalData, number>();
  for (const { data } of usesOf(stages).map(({ access }) => access)) {
    // A reduction's partial results, which have no id, always go on to another kernel.
    if (temporaries.has(data) && data.id > 0) useCounts.set(data, (useCounts.get(data) ?? 0) + 1);
  }
  const groups: Group[] = [];
  for (const stage of stages) {
    const last = groups.at(-1);
    // A loop may overtake scalar stages, such as the finish of its predecessor's reductions.
    const mayOvertake =
      last?.pointwise.length === 0 &&
      !stage.isScalar &&
      !usesOf(last.scalars).some((earlier) => stage.uses.some((use) => conflict(earlier, use)));
    const candidates = groups.slice(mayOvertake ? -2 : -1);
    const group = candidates.find((each) => each.accepts(stage)) ?? new Group(hasCounter, useCounts);
    if (!candidates.includes(group)) groups.push(group);
    (stage.isScalar ? group.scalars : group.pointwise).push(stage);
  }
  return groups;
}
