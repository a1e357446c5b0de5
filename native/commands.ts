// Writes the commands that lanes/command.h reads. A header word holds the opcode, three flags and the length.
//
// Launches, copies, fills, hand-overs, calls, replays and no-ops are operations: each takes the next position on its
// stream timeline. The other commands prepare for an operation.

const WAIT = 0;
const PIN = 1;
const SELECT = 2;
const NODE = 3;
const LABEL = 4;
const LAUNCH = 5;
const COPY = 6;
const FILL = 7;
const HAND_OVER = 8;
const NOTHING = 9;
const REPLAY = 10;
const EMBED = 11;
const CALL = 12;

const DIRECTIONS = { upload: 0, download: 1, other: 2 };

const TIMED = 0x80;
const RECORDS = 0x100;
const WATCHED = 0x200;

/** The limit on the arguments of a C or Python body. A command's header allows it a length of at most 16 MiB. */
export const MOST_ARGUMENT_BYTES = 4 * 2 ** 20;

export interface Dimensions {
  readonly gridX: number;
  readonly gridY: number;
  readonly gridZ: number;
  readonly blockX: number;
  readonly blockY: number;
  readonly blockZ: number;
  readonly sharedBytes: number;
}

/** A launch is cooperative, or has clusters of this many blocks, or neither. */
export interface Geometry extends Dimensions {
  readonly isCooperative: boolean;
  readonly cluster: readonly [x: number, y: number, z: number] | undefined;
}

/** Where a launch's arguments lie in its command, in words. */
export interface ArgumentLayout {
  readonly offsets: readonly number[];
  readonly words: number;
  /**
   * Whether a preemptible stream may launch the kernel for any run of its *steps*. Its first three arguments have 32 bits:
   * the first step, the step after the last, and the blocks in each step. If that is 0, every launch has all the blocks.
   * Otherwise a run may start before the last has ended, so it must await its predecessor before it ends itself.
   */
  readonly isDivisible: boolean;
}

/** The copies around a graph's launch. Each is three numbers: its target, its source and its bytes. */
export interface StagingCopies {
  readonly before: readonly number[];
  readonly after: readonly number[];
}

/**
 * When a graph's node may start: once its predecessor has ended, once that one's blocks have all exited, or once they have
 * all started. The last two join kernels only. They become full edges where the driver or the device lacks them.
 */
const EDGE_KINDS = { full: 0, programmatic: 1, 'launch order': 2 } as const;

export type EdgeKind = keyof typeof EDGE_KINDS;

/** Eight bytes that repeat, as two words. */
export type FillPattern = readonly [low: number, high: number];

/** Writes a non-negative safe integer as two words. An `Int32Array` truncates each to its low 32 integer bits. */
export function putWide(words: Int32Array, at: number, value: number): void {
  words[at] = value;
  words[at + 1] = value * 2 ** -32;
}

export class CommandWriter {
  words = new Int32Array(1024);
  length = 0;
  /** Where the latest command starts. */
  latest = 0;
  /** A view of `words`. */
  #bytes: Buffer | undefined;
  #selectedFunction = 0;
  #selectedGeometry: Geometry | undefined;

  get written(): Int32Array {
    return this.words.subarray(0, this.length);
  }

  clear(): void {
    this.length = 0;
    this.#selectedGeometry = undefined;
  }

  /**
   * Makes later commands wait for a position on another timeline. With `'stream'`, the stream waits for an event. With
   * `'lane'`, the lane issues nothing more to this stream until the position is complete, which must be that of a
   * watched operation on the same lane.
   */
  wait(timeline: number, position: number, waiter: 'stream' | 'lane' = 'stream'): void {
    const at = this.#begin(WAIT, 6);
    this.words[at + 4] = waiter === 'lane' ? 1 : 0;
    putWide(this.words, at, timeline);
    putWide(this.words, at + 2, position);
  }

  pin(slab: number, device: number): void {
    const at = this.#begin(PIN, 4);
    putWide(this.words, at, slab);
    this.words[at + 2] = device;
  }

  /** Returns where the caller writes the arguments. */
  launch(address: number, geometry: Geometry, layout: ArgumentLayout): number {
    if (geometry !== this.#selectedGeometry || address !== this.#selectedFunction)
      this.#select(address, geometry, layout);
    return this.#begin(LAUNCH, 1 + layout.words);
  }

  #select(address: number, geometry: Geometry, layout: ArgumentLayout): void {
    const { offsets } = layout;
    this.#selectedFunction = address;
    this.#selectedGeometry = geometry;
    const at = this.#begin(SELECT, 17 + offsets.length);
    const { words } = this;
    putWide(words, at, address);
    words[at + 2] = geometry.gridX;
    words[at + 3] = geometry.gridY;
    words[at + 4] = geometry.gridZ;
    words[at + 5] = geometry.blockX;
    words[at + 6] = geometry.blockY;
    words[at + 7] = geometry.blockZ;
    words[at + 8] = geometry.sharedBytes;
    words[at + 9] = layout.words;
    words[at + 10] = layout.isDivisible ? 1 : 0;
    words[at + 11] = geometry.isCooperative ? 1 : 0;
    for (let axis = 0; axis < 3; axis++) words[at + 12 + axis] = geometry.cluster?.[axis] ?? 0;
    words[at + 15] = offsets.length;
    for (let i = 0; i < offsets.length; i++) words[at + 16 + i] = offsets[i] as number;
  }

  /** A copy with a direction is issued in chunks while the device has other tenants. */
  copy(to: number, from: number, bytes: number, direction?: 'upload' | 'download'): void {
    const at = this.#begin(COPY, 8);
    this.words[at + 6] = direction ? DIRECTIONS[direction] : DIRECTIONS.other;
    putWide(this.words, at, to);
    putWide(this.words, at + 2, from);
    putWide(this.words, at + 4, bytes);
  }

  fill(to: number, bytes: number, pattern: FillPattern): void {
    const at = this.#begin(FILL, 7);
    putWide(this.words, at, to);
    putWide(this.words, at + 2, bytes);
    this.words.set(pattern, at + 4);
  }

  /** Lends the stream to JavaScript. The lane issues nothing more to it until `handBack`. */
  handOver(): void {
    this.#begin(HAND_OVER, 1);
  }

  /** Calls a C or Python body. The lane issues nothing more to the stream until the callee has replied. */
  call(callee: number, request: Uint8Array | string): void {
    const bytes = Buffer.byteLength(request);
    const at = this.#begin(CALL, 4 + Math.ceil(bytes / 4));
    putWide(this.words, at, callee);
    this.#putText(at + 2, request, bytes);
  }

  /** An operation that does no work, and only takes a position. */
  nothing(): void {
    this.#begin(NOTHING, 1);
  }

  /** Launches a graph. Returns where the caller writes the new arguments of its kernels, if there are any. */
  replay(graph: number, argumentWords: number): number {
    return this.#beginReplay(graph, 0, 0, argumentWords);
  }

  /** Launches a graph between two sets of copies, all as one operation. */
  replayStaged(graph: number, { before, after }: StagingCopies): void {
    let at = this.#beginReplay(
      graph,
      before.length / 3,
      after.length / 3,
      2 * (before.length + after.length),
    );
    for (let i = 0; i < before.length; i++, at += 2) putWide(this.words, at, before[i] as number);
    for (let i = 0; i < after.length; i++, at += 2) putWide(this.words, at, after[i] as number);
  }

  #beginReplay(graph: number, copiesBefore: number, copiesAfter: number, moreWords: number): number {
    const at = this.#begin(REPLAY, 5 + moreWords);
    putWide(this.words, at, graph);
    this.words[at + 2] = copiesBefore;
    this.words[at + 3] = copiesAfter;
    return at + 4;
  }

  /** In the description of a graph, makes the next operation a node. Its context and code are resource indices. */
  node(context: number, code: number, predecessors: readonly number[], lastEdge: EdgeKind): void {
    const at = this.#begin(NODE, 4 + predecessors.length);
    this.words[at] = context;
    this.words[at + 1] = code;
    this.words[at + 2] = EDGE_KINDS[lastEdge];
    this.words.set(predecessors, at + 3);
  }

  /** In the description of a graph, adds a child graph node. The node's code is a stream capture. */
  embed(): void {
    this.#begin(EMBED, 1);
  }

  /**
   * Has an event recorded after the command at `offset`. The lane polls the event only if it is watched. Returns false
   * if the command already had an event.
   */
  recordAfter(offset: number, isWatched: boolean): boolean {
    const header = this.words[offset] as number;
    this.words[offset] = header | RECORDS | (isWatched ? WATCHED : 0);
    return (header & RECORDS) === 0;
  }

  /** Has the lane time the latest command, which is an operation. */
  timeLatest(): void {
    (this.words[this.latest] as number) |= TIMED;
  }

  /** Has the lane issue the latest operation in an NVTX range. The label is inserted before it, so `latest` moves. */
  labelLatest(label: string): void {
    const operation = this.words.slice(this.latest, this.length);
    const bytes = Buffer.byteLength(label);
    this.length = this.latest;
    this.#putText(this.#begin(LABEL, 2 + Math.ceil(bytes / 4)), label, bytes);
    this.#begin(NOTHING, operation.length);
    this.words.set(operation, this.latest);
  }

  #putText(at: number, text: Uint8Array | string, bytes: number): void {
    this.words[at] = bytes;
    this.#bytes ??= Buffer.from(this.words.buffer);
    if (typeof text === 'string') this.#bytes.write(text, 4 * (at + 1));
    else this.#bytes.set(text, 4 * (at + 1));
  }

  /** Returns where the command's operands go. */
  #begin(opcode: number, length: number): number {
    const at = this.length;
    this.latest = at;
    this.length = at + length;
    if (this.length > this.words.length) this.#grow();
    this.words[at] = opcode | (length << 10);
    return at + 1;
  }

  #grow(): void {
    const larger = new Int32Array(2 * this.length);
    larger.set(this.words);
    this.words = larger;
    this.#bytes = undefined;
  }
}
