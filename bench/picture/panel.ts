// One plot of p99 against bulk throughput. Both axes are linear and start at zero.
import { grouped } from '../report/markdown.js';
import type { Result } from '../sections/preemption.js';
import type { Pair } from '../sections/sharing.js';

export interface Panel {
  readonly pair: Pair;
  readonly alone: Result;
  readonly preemption: Result;
  readonly priority: Result;
  readonly splits: readonly Result[];
  readonly jobAlone: number;
}

export const PANEL = { width: 440, height: 330 } as const;
const PLOT = { left: 52, right: 416, top: 72, bottom: 282 } as const;

/** A generous guess at the size of a label's characters. */
const GLYPH = { width: 7.5, height: 14 } as const;
const MARK_RADIUS = 5;

interface Box {
  readonly x: number;
  readonly y: number;
  readonly width: number;
}

interface Axis {
  readonly ticks: readonly number[];
  positionOf(value: number): number;
}

export function text(x: number, y: number, content: string, style = '', anchor = 'start'): string {
  const escaped = content.replaceAll('&', '&amp;').replaceAll('<', '&lt;');
  return `<text x="${x}" y="${y}" class="${style}" text-anchor="${anchor}">${escaped}</text>`;
}

const line = (x1: number, y1: number, x2: number, y2: number, style: string): string =>
  `<line x1="${x1}" y1="${y1}" x2="${x2}" y2="${y2}" class="${style}"/>`;

/** Ours are discs and the peers' squares, so that colour is not all that tells them apart. */
function mark(x: number, y: number, style: 'ours' | 'peer'): string {
  return style === 'ours'
    ? `<circle cx="${x}" cy="${y}" r="${MARK_RADIUS + 1}" class="ours"/>`
    : `<rect x="${x - 4}" y="${y - 4}" width="8" height="8" class="peer"/>`;
}

function axisOf(values: readonly number[], from: number, to: number): Axis {
  const most = 1.05 * Math.max(0, ...values.filter(Number.isFinite)) || 1;
  const power = 10 ** Math.floor(Math.log10(most / 6));
  const step = power * ([1, 2, 5].find((factor) => 6 * factor * power >= most) ?? 10);
  const steps = Math.ceil(most / step);
  return {
    ticks: Array.from({ length: steps + 1 }, (_, index) => index * step),
    positionOf: (value) => Math.round(from + ((to - from) * value) / (steps * step)),
  };
}

/** Of a few positions around the point, the first within the plot that covers nothing. It is added to `taken`. */
function placeLabel(x: number, y: number, label: string, taken: Box[]): Box {
  const width = GLYPH.width * label.length;
  const [left, right] = [x - width / 2 - 2 * MARK_RADIUS, x + width / 2 + 2 * MARK_RADIUS];
  const candidates = [0, -1, 1, -2, 2, -3].flatMap((lines) =>
    [left, right, x].map((centre): Box => ({ x: centre, y: y + lines * GLYPH.height, width })),
  );
  const isFree = (box: Box) =>
    box.x - width / 2 > PLOT.left &&
    box.x + width / 2 < PANEL.width &&
    box.y + GLYPH.height / 2 < PLOT.bottom &&
    taken.every(
      (other) =>
        Math.abs(other.x - box.x) >= (other.width + width) / 2 || Math.abs(other.y - box.y) >= GLYPH.height,
    );
  const box = candidates.find(isFree) ?? { x: left, y, width };
  taken.push(box);
  return box;
}

const isMeasured = ({ p99Ms, bulkRate }: Result): boolean => Number.isFinite(p99Ms + bulkRate);
const labelOf = ({ layout }: Result): string =>
  layout?.kind === 'split' ? `${layout.urgentSms} SMs` : `${layout?.kind}`;

function drawPoints({ alone, preemption, priority, splits }: Panel, across: Axis, up: Axis): string[] {
  const points = [preemption, priority, ...splits]
    .filter(isMeasured)
    .map((result) => ({ result, x: across.positionOf(result.bulkRate), y: up.positionOf(result.p99Ms) }));
  const taken = points.map(({ x, y }): Box => ({ x, y, width: 2 * MARK_RADIUS }));
  // The dashed line would strike a label through.
  if (!Number.isNaN(alone.p99Ms)) taken.push({ x: 0, y: up.positionOf(alone.p99Ms), width: Infinity });
  return points.flatMap(({ result, x, y }) => {
    const style = result === preemption ? 'ours' : 'peer';
    const box = placeLabel(x, y, labelOf(result), taken);
    return [mark(x, y, style), text(box.x, box.y + 4, labelOf(result), style, 'middle')];
  });
}

export function drawPanel(panel: Panel): string {
  const { pair, alone, preemption, priority, splits, jobAlone } = panel;
  const { left, right, top, bottom } = PLOT;
  const results = [alone, preemption, priority, ...splits];
  const across = axisOf([jobAlone, ...results.map(({ bulkRate }) => bulkRate)], left, right);
  const up = axisOf(
    results.map(({ p99Ms }) => p99Ms),
    bottom,
    top,
  );
  const [aloneX, aloneY] = [across.positionOf(jobAlone), up.positionOf(alone.p99Ms)];
  return [
    text(16, 24, `${pair.title}, ${alone.perSecond} requests/s`, 'title'),
    mark(22, 40, 'ours'),
    text(33, 44, 'execplace', 'ours'),
    mark(118, 40, 'peer'),
    text(128, 44, `${pair.peerLabel}: a priority, and fixed splits`, 'peer'),
    text(16, top - 10, 'p99, ms', 'note'),
    text((left + right) / 2, bottom + 36, `the bulk job, ${pair.unit}`, 'note', 'middle'),
    ...up.ticks.flatMap((tick) => {
      const y = up.positionOf(tick);
      return [line(left, y, right, y, 'grid'), text(left - 8, y + 4, grouped(tick), 'note', 'end')];
    }),
    ...across.ticks.flatMap((tick) => {
      const x = across.positionOf(tick);
      return [line(x, top, x, bottom, 'grid'), text(x, bottom + 18, grouped(tick), 'note', 'middle')];
    }),
    ...(Number.isNaN(aloneX) ? [] : [line(aloneX, top, aloneX, bottom, 'alone')]),
    ...(Number.isNaN(aloneY) ? [] : [line(left, aloneY, right, aloneY, 'alone')]),
    ...drawPoints(panel, across, up),
  ].join('\n');
}
