// All output goes through here, so that no name can act on the terminal. Results go to stdout, and all else to stderr.
import type { ExecPlaceError } from '../../../native/errors.js';
import { inert } from '../lab/result/wording.js';

const { stdout, stderr } = process;

// A reader that has gone, such as `head`, is no reason to lose a sweep.
for (const stream of [stdout, stderr]) {
  stream.on('error', (error: NodeJS.ErrnoException) => {
    if (error.code !== 'EPIPE' && error.code !== 'EIO') throw error;
  });
}

const textOf = (lines: readonly string[]) => lines.map((line) => `${inert(line)}\n`).join('');

export function print(lines: readonly string[]): void {
  stdout.write(textOf(lines));
}

/** What `inert` writes is an escape in JSON too, so the value is unchanged. */
export function printJson(value: unknown): void {
  print([JSON.stringify(value)]);
}

export function tell(...lines: string[]): void {
  stderr.write(textOf(lines));
}

export function complain({ code, message }: ExecPlaceError, asJson: boolean): void {
  tell(...`execplace: ${message}`.trimEnd().split('\n'));
  if (asJson) printJson({ error: { code, message } });
}

/** Pads cells into columns. Those that `isFigure` picks are aligned to the right. */
export function aligned(
  rows: readonly (readonly string[])[],
  isFigure = (_column: number) => false,
): string[] {
  const widthOf = (column: number) => Math.max(...rows.map((row) => row[column]?.length ?? 0));
  const pad = (cell: string, column: number) =>
    isFigure(column) ? cell.padStart(widthOf(column)) : cell.padEnd(widthOf(column));
  return rows.map((row) => row.map(pad).join('  ').trimEnd());
}
