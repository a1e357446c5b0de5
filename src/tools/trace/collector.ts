import { addon } from '../../../native/binding.js';
import type { ExecPlace } from '../../../places/exec-place.js';
import { host } from '../../../places/host-place.js';
import type { LogicalData } from '../../core/data/logical-data.js';
import type { Split } from '../../core/data/tiling.js';
import type { Job } from '../../core/job.js';
import type { Move, Tracer } from '../../core/tracer.js';
import type { StreamTimeline } from '../../device/streams/timeline.js';
import type { Interval } from '../../device/streams/timers.js';
import type { StreamOwner } from '../../device/streams/vector-clock.js';
import type { Use } from '../../work/graphs/edges.js';
import { labelOf } from './label.js';
import type { Span } from './trace.js';

/** A span, with what only the trace's own analyses need. */
export interface Entry {
  readonly span: Span;
  /** All the places that it kept busy. */
  readonly places: readonly ExecPlace[];
  readonly uses: readonly Use[];
  /** Whether it is a user's kernel or an eager body on a GPU, which preemption cannot cut. */
  readonly isUncuttable: boolean;
}

export interface Collected {
  /** A task comes after those that it depends on. */
  readonly entries: readonly Entry[];
  readonly durationMs: number;
  readonly truncated: boolean;
  readonly untimed: number;
}

type Subject = Pick<Span, 'kind' | 'name' | 'task' | 'bytes'>;

const AT_HOST = [host];

/** The tracer that collects spans. It keeps no job or data alive. */
export class Collector implements Tracer {
  lastSerial = Infinity;
  readonly #firstSerial: number;
  readonly #maxSpans: number;
  readonly #hasRanges: boolean;
  readonly #began = performance.now();
  /** Each operation takes its slot when it is planned, and fills it when it is over. */
  readonly #slots: (Entry | undefined)[] = [];
  /** The object that stands for a piece of data in `uses`. A `set` gives the piece a new version. */
  readonly #versions = new WeakMap<LogicalData, object>();
  /** For a version that was split, the versions of its sub-pieces. A use of it counts as a use of them all. */
  readonly #subPieces = new WeakMap<object, object[]>();
  #isTruncated = false;
  #untimed = 0;

  constructor(firstSerial: number, maxSpans: number, hasRanges: boolean) {
    this.#firstSerial = firstSerial;
    this.#maxSpans = maxSpans;
    this.#hasRanges = hasRanges;
  }

  planned(what: Parameters<Tracer['planned']>[0], job: Job, name: string, timeline: StreamTimeline): void {
    if (!this.#covers(job)) return;
    const subject = subjectOf(what === 'graph' ? 'graph' : 'task', job, name);
    if (this.#hasRanges && what !== 'JavaScript body') timeline.labelLatest(labelOf(subject.name));
    if (this.#hasRoom())
      this.#timeOn(timeline, subject, this.#usesOf(job), what !== 'graph' && !isParallelFor(job));
  }

  moved(move: Move, data: LogicalData, bytes: number, timeline: StreamTimeline): void {
    const name = `${move} of ${data}`;
    if (this.#hasRanges) timeline.labelLatest(labelOf(name));
    if (this.#hasRoom()) this.#timeOn(timeline, { kind: 'copy', name, task: undefined, bytes }, []);
  }

  replaced(data: LogicalData): void {
    this.#versions.delete(data);
  }

  split({ parent, subPieces }: Split): void {
    this.#subPieces.set(
      this.#versionOf(parent),
      subPieces.map((piece) => this.#versionOf(piece)),
    );
  }

  callGpuBody<Result>(job: Job, name: string, call: () => Result): Result {
    if (!this.#hasRanges || !this.#covers(job)) return call();
    addon.pushRange(labelOf(subjectOf('task', job, name).name));
    try {
      return call();
    } finally {
      addon.popRange();
    }
  }

  async runOnHost(job: Job, name: string, run: () => Promise<unknown>): Promise<unknown> {
    if (!this.#covers(job)) return run();
    const subject = subjectOf('task', job, name);
    const fill = this.#hasRoom() ? this.#takeSlot(subject, AT_HOST, undefined, this.#usesOf(job)) : undefined;
    const range = this.#hasRanges ? addon.startRange(labelOf(subject.name)) : undefined;
    const start = performance.now();
    try {
      return await run();
    } finally {
      fill?.({ start, end: performance.now() });
      if (range !== undefined) addon.endRange(range);
    }
  }

  /** Leaves out what is still in flight. */
  take(): Collected {
    const inherited = ({ data, writes }: Use): Use[] =>
      this.#leavesOf(data).map((piece) => ({ data: piece, writes }));
    return {
      entries: this.#slots
        .splice(0)
        .flatMap((entry) => (entry ? { ...entry, uses: entry.uses.flatMap(inherited) } : [])),
      durationMs: performance.now() - this.#began,
      truncated: this.#isTruncated,
      untimed: this.#untimed,
    };
  }

  #covers({ serial }: Job): boolean {
    return serial >= this.#firstSerial && serial <= this.lastSerial;
  }

  #hasRoom(): boolean {
    this.#isTruncated ||= this.#slots.length === this.#maxSpans;
    return !this.#isTruncated;
  }

  #usesOf({ accesses }: Job): Use[] {
    return accesses.map(({ data, writes }) => ({ data: this.#versionOf(data), writes }));
  }

  /** The pieces that a version has ended up as. It does not recurse, since tiles of tiles may go thousands deep. */
  #leavesOf(version: object): object[] {
    const all = [version];
    for (const each of all) {
      for (const piece of this.#subPieces.get(each) ?? []) all.push(piece);
    }
    return all.filter((each) => !this.#subPieces.has(each));
  }

  #versionOf(data: LogicalData): object {
    const version = this.#versions.get(data) ?? {};
    this.#versions.set(data, version);
    return version;
  }

  #timeOn(timeline: StreamTimeline, subject: Subject, uses: readonly Use[], isUncuttable = false): void {
    const { places } = timeline.owner as StreamOwner;
    timeline.timeLatest(this.#takeSlot(subject, places, timeline.id, uses, isUncuttable));
  }

  #takeSlot(
    subject: Subject,
    places: readonly ExecPlace[],
    stream: number | undefined,
    uses: readonly Use[],
    isUncuttable = false,
  ) {
    const slot = this.#slots.push(undefined) - 1;
    return (interval: Interval | undefined): void => {
      if (interval === undefined) {
        this.#untimed++;
        return;
      }
      const startMs = Math.max(interval.start - this.#began, 0);
      const endMs = Math.max(interval.end - this.#began, startMs);
      const span = Object.freeze({ ...subject, place: places[0] as ExecPlace, stream, startMs, endMs });
      this.#slots[slot] = { span, places, uses, isUncuttable };
    };
  }
}

function isParallelFor({ action: { launch } }: Job): boolean {
  return launch?.kind === 'kernel' && launch.kernel.loop !== undefined;
}

/** `name` is `unknown` because a program can give a function's `name` any value. */
function subjectOf(kind: Span['kind'], job: Job, name: unknown): Subject {
  return {
    kind,
    name: typeof name === 'string' && name !== '' ? name : 'anonymous',
    task: job.number,
    bytes: undefined,
  };
}
