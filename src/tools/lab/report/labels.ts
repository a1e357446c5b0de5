// Puts labels beside the points of a plot so that none covers another label or a point.
import { html, type Markup } from './html.js';
import { type Point, percentage } from './plot.js';

/** A point's label. `x` and `y` are fractions of the plot's size, from its top left corner. */
export interface Label extends Point {
  readonly text: string;
  readonly className: string;
  /** Whether the label may go at a corner of its point or below it, when no side is free. */
  readonly isNeeded: boolean;
}

/** A line across the plot. `y` is a fraction of its height, from the top. */
export interface Target {
  readonly y: number;
  readonly text: string;
}

/** A rectangle in pixels. `x` and `y` are its centre. */
interface Box extends Point {
  readonly width: number;
  readonly height: number;
}

/** Where a label could go: `dx` and `dy` pixels from a point, which keeps its place in a plot of any width. */
interface Spot extends Box {
  readonly point: Point;
  readonly dx: number;
  readonly dy: number;
}

const CHARACTER_WIDTH = 7;
const LINE_HEIGHT = 14;
const POINT_SIZE = 10;
const GAP = 10;
const LINE_GAP = 3;

/** Where a label may go: above, right or left of its point. The line down to the p50 takes the space below. */
const SIDES = [
  { x: 0, y: -1 },
  { x: 1, y: 0 },
  { x: -1, y: 0 },
];

/** In a row of points, a label at a corner could be taken for a neighbour's. One below covers the line to the p50. */
const LAST_RESORTS = [
  { x: -1, y: -1 },
  { x: -1, y: 1 },
  { x: 0, y: 1 },
];

/** Above the line's left or right end, or else below it. */
const LINE_ENDS = [-1, 1].flatMap((y) => [
  { x: 0, side: { x: 1, y } },
  { x: 1, side: { x: -1, y } },
]);

function overlap(a: Box, b: Box): boolean {
  return Math.abs(a.x - b.x) < (a.width + b.width) / 2 && Math.abs(a.y - b.y) < (a.height + b.height) / 2;
}

const widthOf = (text: string) => text.length * CHARACTER_WIDTH + 2;

/**
 * Lays out labels for a plot of at least the given size. Earlier labels choose first, and one that finds no room is
 * left out. A label covers the target's line only if it must. The line's own label comes last, at either of its ends.
 */
export function placeLabels(
  labels: readonly Label[],
  target: Target | undefined,
  plotWidth: number,
  plotHeight: number,
): Markup[] {
  const pixelsOf = ({ x, y }: Point): Point => ({ x: x * plotWidth, y: y * plotHeight });
  const taken: Box[] = labels.map((label) => ({ ...pixelsOf(label), width: POINT_SIZE, height: POINT_SIZE }));

  const spotBeside = (point: Point, side: Point, text: string, gap: number): Spot => {
    const [{ x, y }, width] = [pixelsOf(point), widthOf(text)];
    const [dx, dy] = [side.x * (gap + width / 2), side.y * (gap + LINE_HEIGHT / 2)];
    return { point, dx, dy, x: x + dx, y: y + dy, width, height: LINE_HEIGHT };
  };
  const isFree = (box: Box) =>
    box.x >= box.width / 2 &&
    box.x <= plotWidth - box.width / 2 + GAP &&
    !taken.some((other) => overlap(box, other));
  const clearsTarget = (box: Box) => !target || Math.abs(box.y - target.y * plotHeight) > box.height / 2;

  const placed = labels.flatMap((label) => {
    const sides = label.isNeeded ? [...SIDES, ...LAST_RESORTS] : SIDES;
    const free = sides.map((side) => spotBeside(label, side, label.text, GAP)).filter(isFree);
    const spot = free.find(clearsTarget) ?? free[0];
    if (!spot) return [];
    taken.push(spot);
    return textAt(spot, label.text, label.className);
  });
  if (!target) return placed;

  const ends = LINE_ENDS.map(({ x, side }) => spotBeside({ x, y: target.y }, side, target.text, LINE_GAP));
  return [...placed, textAt(ends.find(isFree) ?? (ends[0] as Spot), target.text, 'good')];
}

function textAt({ point, dx, dy }: Spot, text: string, className: string): Markup {
  return html`<text class="label ${className}" x="${percentage(point.x)}" y="${percentage(point.y)}"
    dx="${Math.round(dx)}" dy="${Math.round(dy) + 4}" text-anchor="middle">${text}</text>`;
}
