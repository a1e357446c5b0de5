// Turns recorded steps into nodes, with the copies between them. There are no driver calls here.

import type { ContextPlace } from '../../../places/context-place.js';
import type { DataPlace } from '../../../places/data-place.js';
import { DataAccess, type DataState } from '../../core/data/logical-data.js';
import { inPieces } from '../../core/data/tiling.js';
import { Job } from '../../core/job.js';
import type { Use } from '../../work/graphs/edges.js';
import { originOf } from '../../work/tasks/gpu-actions.js';
import type { Assignment, Step } from './recorder.js';

export interface Move {
  readonly to: DataAccess;
  readonly from: DataAccess;
  /** In bytes, into `from`. */
  readonly offset: number;
}

export interface LaidOutNode {
  readonly work: Job | Move;
  readonly place: ContextPlace;
  readonly uses: readonly Use[];
}

/** One piece of data, as far as the steps have come. */
class Whereabouts {
  /** Where the graph reads the contents that it starts with. The launch brings them there. */
  readonly inputs = new Set<DataPlace>();
  /** Where the graph stores it. */
  readonly outputs = new Set<DataPlace>();
  /** Once it is written: where it is valid, the written copy first, and what readers there must follow. */
  valid: Map<DataPlace, object> | undefined;
  /** A constant that it has been assigned, and that is copied when it is next needed. */
  assigned: Assignment | undefined;

  get origin(): DataPlace | undefined {
    return this.valid?.keys().next().value;
  }
}

export class Layout {
  readonly nodes: LaidOutNode[] = [];
  readonly #data = new Map<DataState, Whereabouts>();

  /** `firstPlace` is where assignments are made that no task reads. A loop's steering becomes its first and last node. */
  constructor(steps: readonly Step[], firstPlace: ContextPlace, steering: readonly [Job, Job] | undefined) {
    if (steering) this.#addTask(steering[0]);
    for (const step of steps) {
      if (step instanceof Job) this.#addTask(step);
      else for (const piece of step.target.pieces) this.#of(piece).assigned = step;
    }
    for (const [data, { assigned }] of [...this.#data]) {
      if (assigned) this.#assign(data, firstPlace.dataPlace, firstPlace);
    }
    if (steering) this.#addTask(steering[1]);
  }

  /** What a launch does to the data, seen from outside. For each, the last write names the copy that ends valid. */
  get accesses(): DataAccess[] {
    return [...this.#data].flatMap(([data, { inputs, outputs, origin }]) => {
      const others = new Set([...[...inputs].filter((at) => !outputs.has(at)), ...outputs]);
      const places = [...[...others].filter((at) => at !== origin), ...(origin ? [origin] : [])];
      return places.map((at) => {
        const mode = !outputs.has(at) ? 'read' : inputs.has(at) ? 'readWrite' : 'write';
        return new DataAccess(data, mode, at);
      });
    });
  }

  #of(data: DataState): Whereabouts {
    const whereabouts = this.#data.get(data) ?? new Whereabouts();
    this.#data.set(data, whereabouts);
    return whereabouts;
  }

  #addTask(job: Job): void {
    const { place } = originOf(job).site.station;
    // A later step may have cut its pieces.
    const accesses = inPieces(job.accesses);
    const uses: Use[] = [...accesses];
    for (const { data, reads, at = place.dataPlace } of accesses) {
      if (reads) uses.push(...this.#bring(data, at, place));
    }
    for (const { data, writes, at = place.dataPlace } of accesses) {
      if (writes) this.#write(data, at);
    }
    this.nodes.push({ work: job, place, uses });
  }

  /** Makes the data valid there, and returns what a reader must follow besides its writer. */
  #bring(data: DataState, at: DataPlace, place: ContextPlace): Use[] {
    const whereabouts = this.#of(data);
    if (whereabouts.assigned) this.#assign(data, at, place);
    const { valid, origin, inputs, outputs } = whereabouts;
    if (!valid) inputs.add(at);
    if (!valid || data.bytes === 0) return [];

    if (!valid.has(at)) {
      const arrival = {};
      const from = new DataAccess(data, 'read', origin);
      const work = { to: new DataAccess(data, 'write', at), from, offset: 0 };
      this.nodes.push({ work, place, uses: [from, { data: arrival, writes: true }] });
      valid.set(at, arrival);
      outputs.add(at);
    }
    return [{ data: valid.get(at) as object, writes: false }];
  }

  #assign(data: DataState, at: DataPlace, place: ContextPlace): void {
    const { constant, target } = this.#of(data).assigned as Assignment;
    const from = new DataAccess(constant, 'read', at);
    const to = new DataAccess(data, 'write', at);
    this.#of(from.data).inputs.add(at);
    this.nodes.push({ work: { to, from, offset: data.offset - target.offset }, place, uses: [to] });
    this.#write(data, at);
  }

  #write(data: DataState, at: DataPlace): void {
    const whereabouts = this.#of(data);
    whereabouts.valid = new Map([[at, data]]);
    whereabouts.assigned = undefined;
    whereabouts.outputs.add(at);
  }
}
