// All output goes through here, so that control characters in a name never reach the terminal. Results go to stdout,
// and all else to stderr.
import type { ExecPlaceError } from '../../../native/errors.js';
import { escapeControls } from '../lab/result/wording.js';
import { withoutUrls } from '../pool/redis/address.js';

const { stdout, stderr } = process;

// A closed pipe or terminal, as after `| head`, must not end the sweep.
for (const stream of [stdout, stderr]) {
  stream.on('error', (error: NodeJS.ErrnoException) => {
    if (error.code !== 'EPIPE' && error.code !== 'EIO') throw error;
  });
}

const textOf = (lines: readonly string[]) => lines.map((line) => `${escapeControls(line)}\n`).join('');

export function print(lines: readonly string[]): void {
  stdout.write(textOf(lines));
}

/** The escapes that `print` adds are valid in JSON too, so the output parses to the same value. */
export function printJson(value: unknown): void {
  print([JSON.stringify(value)]);
}

export function printStatus(...lines: string[]): void {
  stderr.write(textOf(lines));
}

/** A refusal quotes the argument, which may be a URL with a password. */
export function printError({ code, message: text }: ExecPlaceError, asJson: boolean): void {
  const message = withoutUrls(text);
  printStatus(...`execplace: ${message}`.trimEnd().split('\n'));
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
