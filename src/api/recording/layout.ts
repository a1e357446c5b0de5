// Turns recorded steps into nodes, with the copies that they need between data places. There are no driver calls here.
import type { ContextPlace } from '../../../places/context-place.js';
import type { DataPlace } from '../../../places/data-place.js';
import { DataAccess, type LogicalData } from '../../core/data/logical-data.js';
import { inPieces } from '../../core/data/tiling.js';
import type { Use } from '../../work/graphs/edges.js';
import type { Assignment, RecordedTask, Step } from './recorder.js';

export interface RecordedCopy {
  readonly kind: 'copy';
  readonly to: DataAccess;
  readonly from: DataAccess;
  /** In bytes, into `from`. */
  readonly offset: number;
}

export interface LaidOutNode {
  readonly work: RecordedTask | RecordedCopy;
  readonly place: ContextPlace;
  /** The graph's edges follow from these. */
  readonly uses: readonly Use[];
}

/** Where one piece of data is within the graph, after the steps so far. */
class Location {
  /** Where the graph reads the contents that it starts with. Each launch brings them there. */
  readonly inputs = new Set<DataPlace>();
  /** Where the graph writes it. */
  readonly outputs = new Set<DataPlace>();
  /**
   * Once the graph has written it: the places where it is valid, starting with the written one. Each has the object that
   * its readers use, so that they follow the copy that made it valid.
   */
  valid: Map<DataPlace, object> | undefined;
  /** An assignment that has not been copied yet. It is copied to the place that next needs the data. */
  assigned: Assignment | undefined;

  get lastWritten(): DataPlace | undefined {
    return this.valid?.keys().next().value;
  }
}

export class Layout {
  readonly nodes: LaidOutNode[] = [];
  readonly #locations = new Map<LogicalData, Location>();

  /** Assignments that no task reads are made at `firstPlace`. A loop's steering tasks become the first and the last node. */
  constructor(
    steps: readonly Step[],
    firstPlace: ContextPlace,
    steering: readonly [RecordedTask, RecordedTask] | undefined,
  ) {
    // All edges come first, so that every step sees the same pieces.
    for (const step of [...steps, ...(steering ?? [])]) {
      const used = step.kind === 'task' ? step.job.accesses.map(({ data }) => data) : [step.target];
      for (const data of used) data.tiling?.restoreEdgesOf(data);
    }
    if (steering) this.#addTask(steering[0]);
    for (const step of steps) {
      if (step.kind === 'task') this.#addTask(step);
      else for (const piece of step.target.pieces) this.#locate(piece).assigned = step;
    }
    for (const [data, { assigned }] of [...this.#locations]) {
      if (assigned) this.#assign(data, firstPlace.dataPlace, firstPlace);
    }
    if (steering) this.#addTask(steering[1]);
  }

  /** What a launch of the whole graph does to the data. Of several writes to one piece, the last names the valid instance. */
  get accesses(): DataAccess[] {
    return [...this.#locations].flatMap(([data, { inputs, outputs, lastWritten }]) => {
      const all = new Set([...[...inputs].filter((at) => !outputs.has(at)), ...outputs]);
      const places = [...[...all].filter((at) => at !== lastWritten), ...(lastWritten ? [lastWritten] : [])];
      return places.map((at) => {
        const mode = !outputs.has(at) ? 'read' : inputs.has(at) ? 'readWrite' : 'write';
        return new DataAccess(data, mode, at);
      });
    });
  }

  #locate(data: LogicalData): Location {
    const location = this.#locations.get(data) ?? new Location();
    this.#locations.set(data, location);
    return location;
  }

  #addTask(task: RecordedTask): void {
    const { place } = task.launch.tenant;
    // Expanded only now, since a later step may have split the pieces further.
    const accesses = inPieces(task.job.accesses);
    const uses: Use[] = [...accesses];
    if (task.launch.kind === 'remote body') uses.push({ data: task.launch.scratch, writes: true });
    for (const { data, reads, at = place.dataPlace } of accesses) {
      if (reads) uses.push(...this.#makeValid(data, at, place));
    }
    for (const { data, writes, at = place.dataPlace } of accesses) {
      if (writes) this.#write(data, at);
    }
    this.nodes.push({ work: task, place, uses });
  }

  /** Adds a copy if the data is not valid at `at`. Returns what a reader there must follow, besides the data's writer. */
  #makeValid(data: LogicalData, at: DataPlace, place: ContextPlace): Use[] {
    const location = this.#locate(data);
    if (location.assigned) this.#assign(data, at, place);
    const { valid, lastWritten, inputs, outputs } = location;
    if (!valid) inputs.add(at);
    if (!valid || data.bytes === 0) return [];

    if (!valid.has(at)) {
      const copied = {};
      const from = new DataAccess(data, 'read', lastWritten);
      const work: RecordedCopy = { kind: 'copy', to: new DataAccess(data, 'write', at), from, offset: 0 };
      this.nodes.push({ work, place, uses: [from, { data: copied, writes: true }] });
      valid.set(at, copied);
      outputs.add(at);
    }
    return [{ data: valid.get(at) as object, writes: false }];
  }

  #assign(data: LogicalData, at: DataPlace, place: ContextPlace): void {
    const { constant, target } = this.#locate(data).assigned as Assignment;
    const from = new DataAccess(constant, 'read', at);
    const to = new DataAccess(data, 'write', at);
    this.#locate(constant).inputs.add(at);
    this.nodes.push({
      work: { kind: 'copy', to, from, offset: data.offset - target.offset },
      place,
      uses: [to],
    });
    this.#write(data, at);
  }

  #write(data: LogicalData, at: DataPlace): void {
    const location = this.#locate(data);
    location.valid = new Map([[at, data]]);
    location.assigned = undefined;
    location.outputs.add(at);
  }
}
