// Writes the commands that lanes/command.h reads. A header word holds the opcode, two flags and the length.

const WAIT = 0;
const PIN = 1;
const LAUNCH = 2;
const COPY = 3;
const FILL = 4;
const HAND_OVER = 5;
const NOTHING = 6;

const RECORDS = 0x100;
const NOTIFIES = 0x200;

export interface Geometry {
  readonly gridX: number;
  readonly gridY: number;
  readonly gridZ: number;
  readonly blockX: number;
  readonly blockY: number;
  readonly blockZ: number;
  readonly sharedBytes: number;
}

/** Eight bytes that repeat, as two words. */
export type Pattern = readonly [low: number, high: number];

export class CommandWriter {
  words = new Uint32Array(1024);
  length = 0;
  /** Where the latest command starts. */
  latest = 0;

  wait(track: number, position: number): void {
    this.#begin(WAIT, 5);
    this.wide(track);
    this.wide(position);
  }

  pin(slab: number, device: number): void {
    this.#begin(PIN, 4);
    this.wide(slab);
    this.word(device);
  }

  /** The caller then writes the arguments, `words` in all: for each its length in words, then its value. */
  launch(address: number, geometry: Geometry, count: number, words: number): void {
    this.#begin(LAUNCH, 11 + words);
    this.wide(address);
    this.word(geometry.gridX);
    this.word(geometry.gridY);
    this.word(geometry.gridZ);
    this.word(geometry.blockX);
    this.word(geometry.blockY);
    this.word(geometry.blockZ);
    this.word(geometry.sharedBytes);
    this.word(count);
  }

  copy(to: number, from: number, bytes: number): void {
    this.#begin(COPY, 7);
    this.wide(to);
    this.wide(from);
    this.wide(bytes);
  }

  fill(to: number, bytes: number, [low, high]: Pattern): void {
    this.#begin(FILL, 7);
    this.wide(to);
    this.wide(bytes);
    this.word(low);
    this.word(high);
  }

  /** The lane leaves the stream to JavaScript until it is handed back. */
  handOver(): void {
    this.#begin(HAND_OVER, 1);
  }

  nothing(): void {
    this.#begin(NOTHING, 1);
  }

  /** Has an event recorded after the command at `offset`. Returns whether that is news. */
  recordAfter(offset: number, notify: boolean): boolean {
    const header = this.words[offset] as number;
    this.words[offset] = header | RECORDS | (notify ? NOTIFIES : 0);
    return (header & RECORDS) === 0;
  }

  word(value: number): void {
    this.words[this.length++] = value;
  }

  /** Any safe integer, in two's complement. */
  wide(value: number): void {
    const high = Math.floor(value / 2 ** 32);
    this.word(value - high * 2 ** 32);
    this.word(high);
  }

  #begin(opcode: number, length: number): void {
    if (this.length + length > this.words.length) {
      const larger = new Uint32Array(2 * (this.length + length));
      larger.set(this.words);
      this.words = larger;
    }
    this.latest = this.length;
    this.word(opcode | (length << 16));
  }
}
