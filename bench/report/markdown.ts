import { type Contender, labelOf } from '../harness/contenders.js';
import type { Figure, Figures } from './figures.js';

export const MISSING = '–';

export function table(header: readonly string[], rows: readonly (readonly string[])[]): string {
  const line = (cells: readonly string[]) => `| ${cells.join(' | ')} |`;
  return [line(header), `|${'---|'.repeat(header.length)}`, ...rows.map(line)].join('\n');
}

/** Times per task, with a column for each contender. The first is ours, and has its details beside it. */
export function timeTable(
  figures: Figures,
  title: string,
  [ours, ...others]: readonly [Contender, ...Contender[]],
  rows: readonly { readonly name: string; readonly label?: string }[],
): string {
  const replays = ours === 'ours-auto';
  return table(
    [title, labelOf(ours), 'its JavaScript thread', ...(replays ? ['replayed'] : []), ...others.map(labelOf)],
    rows.map(({ name, label }) => [
      label ?? name,
      cellOf(figures, 'taskMicroseconds', ours, name),
      cell(figures.javaScriptMicroseconds(ours, name)),
      ...(replays ? [percent(figures.replayedShare(name))] : []),
      ...others.map((other) => cellOf(figures, 'taskMicroseconds', other, name)),
    ]),
  );
}

export function cell(figure: Figure | undefined, format = digits): string {
  return figure ? `${format(figure.median)} (${format(figure.min)}–${format(figure.max)})` : MISSING;
}

/** Tells a contender that failed from one that was not run. */
export function cellOf(
  figures: Figures,
  unit: 'taskMicroseconds' | 'gigabytesPerSecond',
  contender: Contender,
  name: string,
): string {
  return figures.hasFailed(contender, name) ? '**failed**' : cell(figures[unit](contender, name));
}

export function digits(value: number): string {
  if (Number.isNaN(value)) return MISSING;
  return value === 0 || Math.abs(value) >= 100 ? value.toFixed(0) : value.toPrecision(3);
}

export function percent(share: number): string {
  return Number.isNaN(share) ? MISSING : `${Math.round(share * 100)}%`;
}

export const grouped = (count: number): string => count.toLocaleString('en-US');
