// Puts labels beside the points of a plot so that none covers another label or a point.
import { html, type Markup } from './html.js';
import { type Point, percentage } from './plot.js';

/** A point's label. `x` and `y` are fractions of the plot's size, from its top left corner. */
export interface Label extends Point {
  readonly text: string;
  readonly className: string;
  /** Whether the label may go at a corner of its point, when no side is free. */
  readonly isNeeded: boolean;
}

/** A rectangle in pixels. `x` and `y` are its centre. */
interface Box extends Point {
  readonly width: number;
  readonly height: number;
}

const CHARACTER_WIDTH = 7;
const LINE_HEIGHT = 14;
const POINT_SIZE = 10;
const GAP = 10;

/** Where a label may go: above, right or left of its point. The line down to the p50 takes the space below. */
const SIDES = [
  { x: 0, y: -1 },
  { x: 1, y: 0 },
  { x: -1, y: 0 },
];

/** A last resort, since in a row of points a label at a corner could be taken for a neighbour's. */
const CORNERS = [
  { x: -1, y: -1 },
  { x: -1, y: 1 },
];

function overlap(a: Box, b: Box): boolean {
  return Math.abs(a.x - b.x) < (a.width + b.width) / 2 && Math.abs(a.y - b.y) < (a.height + b.height) / 2;
}

/**
 * Lays out labels for a plot of at least the given size. Earlier labels choose first, and one that finds no room is
 * left out. `targetY` is the `y` of the target's line across the plot, which a label covers only if it must.
 */
export function placeLabels(
  labels: readonly Label[],
  targetY: number | undefined,
  plotWidth: number,
  plotHeight: number,
): Markup[] {
  const pointOf = ({ x, y }: Label): Box => ({
    x: x * plotWidth,
    y: y * plotHeight,
    width: POINT_SIZE,
    height: POINT_SIZE,
  });
  const taken = labels.map(pointOf);

  const isFree = (box: Box) =>
    box.x >= box.width / 2 &&
    box.x <= plotWidth - box.width / 2 + GAP &&
    !taken.some((other) => overlap(box, other));
  const clearsTarget = (box: Box) =>
    targetY === undefined || Math.abs(box.y - targetY * plotHeight) > box.height / 2;

  return labels.flatMap((label) => {
    const point = pointOf(label);
    const width = label.text.length * CHARACTER_WIDTH + 2;
    const free = (label.isNeeded ? [...SIDES, ...CORNERS] : SIDES)
      .map((side) => ({
        x: point.x + side.x * (GAP + width / 2),
        y: point.y + side.y * (GAP + LINE_HEIGHT / 2),
        width,
        height: LINE_HEIGHT,
      }))
      .filter(isFree);
    const box = free.find(clearsTarget) ?? free[0];
    if (!box) return [];
    taken.push(box);
    return html`<text class="label ${label.className}" x="${percentage(label.x)}" y="${percentage(label.y)}"
      dx="${Math.round(box.x - point.x)}" dy="${Math.round(box.y - point.y) + 4}" text-anchor="middle">${label.text}</text>`;
  });
}
