import { parse } from 'node:path';

/** Leaves room for a number and an extension in the 255 bytes that a file's name may have. */
const MOST_STEM_BYTES = 240;

/** Gives each input a name of its own in the output folder: a.png, a-2.png, a-3.png. */
export class OutputNames {
  /** In lower case, since some file systems do not tell A.png from a.png. */
  readonly #taken = new Set<string>();

  take(input: string, extension: string): string {
    const stem = Buffer.from(parse(input).name).toString('utf8', 0, MOST_STEM_BYTES);
    let name = `${stem}.${extension}`;
    for (let copy = 2; this.#taken.has(name.toLowerCase()); copy++) name = `${stem}-${copy}.${extension}`;
    this.#taken.add(name.toLowerCase());
    return name;
  }
}
