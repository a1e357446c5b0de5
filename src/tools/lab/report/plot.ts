// Scales and axes. Positions are percentages and there is no viewBox, so a plot takes any width and its text keeps
// its size, with no script.
import { type Content, html, type Markup } from './html.js';

export interface Scale {
  /** From 0 at the scale's low end to 1 at its high end. */
  fractionOf(value: number): number;
  readonly ticks: readonly number[];
}

export interface Axis extends Scale {
  label(tick: number): string;
}

/** Stands in for 0, which has no logarithm. In milliseconds, this is below what any timer resolves. */
const EPSILON = 1e-4;

export function largest(values: readonly number[]): number {
  return values.reduce((most, value) => Math.max(most, value), 0);
}

export function linearScale(low: number, high: number, mostSteps: number): Scale {
  const span = Math.max(high - low, EPSILON);
  const power = 10 ** Math.floor(Math.log10(span / mostSteps));
  const step = power * ([1, 2, 5].find((factor) => span / (factor * power) <= mostSteps) ?? 10);
  const ticks = Array.from({ length: mostSteps + 1 }, (_, index) => (Math.ceil(low / step) + index) * step);
  return { fractionOf: (value) => (value - low) / span, ticks: ticks.filter((tick) => tick <= low + span) };
}

/** A logarithmic scale that covers the values, with a margin. */
export function logScale(values: readonly number[], mostTicks: number): Scale {
  const logOf = (value: number) => Math.log10(Math.max(value, EPSILON));
  const logs = values.map(logOf);
  const [least, most] = [Math.min(...logs), Math.max(...logs)];
  // The scale spans at least a factor of ten, so that noise does not look like a trend.
  const margin = Math.max((most - least) * 0.1, (1 - (most - least)) / 2);
  const [low, high] = [least - margin, most + margin];

  const powers = Array.from(
    { length: Math.ceil(high - low) + 1 },
    (_, index) => 10 ** Math.floor(low + index),
  );
  const within = (tick: number) => Math.log10(tick) >= low && Math.log10(tick) <= high;
  const ticksAt = (factors: number[]) =>
    powers.flatMap((power) => factors.map((by) => by * power)).filter(within);
  const stride = Math.ceil(ticksAt([1]).length / mostTicks);
  const choices = [ticksAt([1, 2, 5]), ticksAt([1, 3])];
  return {
    fractionOf: (value) => (logOf(value) - low) / (high - low),
    ticks:
      choices.find(({ length }) => length <= mostTicks) ?? ticksAt([1]).filter((_, at) => at % stride === 0),
  };
}

export const percentage = (fraction: number): string => `${Number((fraction * 100).toFixed(3))}%`;
export const xOf = (scale: Scale, value: number): string => percentage(scale.fractionOf(value));
export const yOf = (scale: Scale, value: number): string => percentage(1 - scale.fractionOf(value));

export function verticalGrid(scale: Scale): Markup[] {
  return scale.ticks.map(
    (tick) => html`<line class="grid" x1="${xOf(scale, tick)}" x2="${xOf(scale, tick)}" y2="100%"/>`,
  );
}

export function labelsBelow(axis: Axis): Markup[] {
  return axis.ticks.map(
    (tick) =>
      html`<text class="tick" x="${xOf(axis, tick)}" y="100%" dy="17" text-anchor="middle">${axis.label(tick)}</text>`,
  );
}

export function plot(description: string, height: number, x: Axis, y: Axis, marks: Content): Markup {
  const rows = y.ticks.map((tick) => {
    const at = yOf(y, tick);
    return html`<line class="grid" x2="100%" y1="${at}" y2="${at}"/>
      <text class="tick" y="${at}" dx="-8" dy="4" text-anchor="end">${y.label(tick)}</text>`;
  });
  return html`<div class="plot"><svg height="${height}" role="img" aria-label="${description}">
    ${verticalGrid(x)}${labelsBelow(x)}${rows}<line class="axis" x2="100%" y1="100%" y2="100%"/>
    ${marks}
  </svg></div>`;
}

export interface Point {
  readonly x: number;
  readonly y: number;
}

/** Joins the points with separate lines, since an SVG polyline takes no percentages. */
export function curve(className: string, x: Scale, y: Scale, points: readonly Point[]): Markup[] {
  return points.slice(1).map((to, index) => {
    const from = points[index] as Point;
    return html`<line class="${className}" x1="${xOf(x, from.x)}" y1="${yOf(y, from.y)}" x2="${xOf(x, to.x)}" y2="${yOf(y, to.y)}"/>`;
  });
}
