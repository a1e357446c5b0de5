// The tasks of all trials, gathered by name, each with the colour that it has throughout the report.
import { ROLES, type Role, type Trial } from '../result/result.js';
import type { Point } from './plot.js';

export interface TaskSeries {
  readonly role: Role;
  readonly name: string;
  /** The CSS class that gives the task its colour. */
  readonly colour: string;
  /** `x` is a number of SMs and `y` the task's milliseconds there, from the fewest SMs up. */
  readonly points: readonly Point[];
}

const COLOURS_PER_ROLE = 4;

export function seriesOf(trials: readonly Trial[]): TaskSeries[] {
  return ROLES.flatMap((role) => {
    const timesByName = new Map<string, Map<number, number>>();
    for (const trial of trials) {
      for (const { name, ms } of trial.tasks.filter((task) => task.role === role)) {
        timesByName.set(name, (timesByName.get(name) ?? new Map()).set(trial[role].sms, ms));
      }
    }
    const series = Array.from(timesByName, ([name, times]) => ({
      role,
      name,
      points: Array.from(times, ([x, y]) => ({ x, y })).sort((a, b) => a.x - b.x),
    }));
    const slowest = ({ points }: (typeof series)[number]) => (points[0] as Point).y;
    return series
      .sort((a, b) => slowest(b) - slowest(a))
      .map((task, index) => ({ ...task, colour: `${role}${index % COLOURS_PER_ROLE}` }));
  });
}

/** Each name's series, one for each role that has such a task. */
export type SeriesByName = ReadonlyMap<string, readonly TaskSeries[]>;

export function byName(series: readonly TaskSeries[]): SeriesByName {
  const named = new Map<string, TaskSeries[]>();
  for (const task of series) named.set(task.name, [...(named.get(task.name) ?? []), task]);
  return named;
}

/** The slowest few tasks of each role. */
export function slowestSeries(series: readonly TaskSeries[], mostPerRole: number): TaskSeries[] {
  return ROLES.flatMap((role) => series.filter((task) => task.role === role).slice(0, mostPerRole));
}
