// The traced passes of a trial. They come after the timed pass, which tracing would slow.
import type { ExecPlace } from '../../../../places/exec-place.js';
import type { GpuPlace } from '../../../../places/place.js';
import type { Tracing } from '../../trace/index.js';
import { TraceHandle } from '../../trace/trace-handle.js';
import { clockMs } from '../arrivals.js';
import {
  type Interval,
  type PreemptionTrial,
  ROLES,
  type Role,
  rounded,
  type TaskTime,
  type Timeline,
  type TimelineSpan,
} from '../result/result.js';
import type { LoadRecord, RoleCalls } from './load.js';
import { percentile } from './statistics.js';

export type StartTrace = () => Pick<Tracing, 'stop'>;

const SOLO_CALLS = 5;

/** The limit on a stored timeline's spans. A plot could not show more. */
const MOST_SPANS = 1000;

/** Times each role's GPU tasks one call at a time, since a kernel that shares its SMs seems slower than it is. */
export async function timeTasks(startTrace: StartTrace, calls: RoleCalls): Promise<TaskTime[]> {
  const tasks: TaskTime[] = [];
  for (const role of ROLES) {
    const samples: Map<string, number>[] = [];
    while (samples.length < SOLO_CALLS) samples.push(await gpuTimeByName(startTrace, calls[role]));
    for (const name of new Set(samples.flatMap((sample) => [...sample.keys()]))) {
      const times = samples.flatMap((sample) => sample.get(name) ?? []);
      tasks.push({ role, name, ms: rounded(percentile(times, 50)) });
    }
  }
  return tasks;
}

async function gpuTimeByName(
  startTrace: StartTrace,
  call: () => Promise<void>,
): Promise<Map<string, number>> {
  const tracing = startTrace();
  await call();
  const totals = new Map<string, number>();
  for (const { kind, place, name, startMs, endMs } of (await tracing.stop()).spans) {
    if (kind === 'copy' || place.kind === 'host') continue;
    totals.set(name, (totals.get(name) ?? 0) + Math.max(endMs - startMs, 0));
  }
  return totals;
}

/** Finds each call's longest task that preemption cannot cut, and gives the median of those, so that one stall does not count. */
export async function longestUncuttable(
  startTrace: StartTrace,
  call: () => Promise<void>,
): Promise<PreemptionTrial['longestUncuttable']> {
  const byTime = (a: { ms: number }, b: { ms: number }) => a.ms - b.ms;
  const longest: { name: string; ms: number }[] = [];
  for (let calls = 0; calls < SOLO_CALLS; calls++) {
    const tracing = startTrace();
    await call();
    const spans = TraceHandle.uncuttableSpansOf(await tracing.stop());
    const tasks = spans.map(({ name, startMs, endMs }) => ({ name, ms: rounded(endMs - startMs) }));
    longest.push(...tasks.sort(byTime).slice(-1));
  }
  return longest.sort(byTime)[Math.floor(longest.length / 2)] ?? null;
}

export async function traceLoad(
  startTrace: StartTrace,
  places: Readonly<Record<Role, GpuPlace>>,
  load: () => Promise<LoadRecord>,
): Promise<Timeline> {
  const tracing = startTrace();
  const originMs = clockMs();
  const { requests } = await load();
  const { spans } = await tracing.stop();

  const placeOf = (place: ExecPlace): TimelineSpan['place'] => {
    if (place.kind === 'host') return 'host';
    return (place.kind === 'green' && ROLES.find((role) => places[role] === place)) || 'device';
  };
  return crop({
    requests: requests.map(({ startMs, endMs }) => ({
      startMs: startMs - originMs,
      endMs: endMs - originMs,
    })),
    spans: spans.map(({ place, stream = null, kind, name, startMs, endMs }) => ({
      place: placeOf(place),
      stream,
      kind,
      name,
      startMs,
      endMs,
    })),
  });
}

/** Crops a timeline to start at the first arrival, as time 0, and to end at the last answer or after `MOST_SPANS`. */
function crop({ requests, spans }: Timeline): Timeline {
  const from = requests[0]?.startMs ?? 0;
  const later = spans.filter(({ endMs }) => endMs > from).sort((a, b) => a.startMs - b.startMs);
  const lastAnswer = Math.max(...requests.map(({ endMs }) => endMs));
  const to = Math.min(lastAnswer, later[MOST_SPANS]?.startMs ?? Infinity);

  const clamp = (ms: number) => rounded(Math.max(Math.min(ms, to) - from, 0));
  const clip = <Bar extends Interval>(bars: readonly Bar[]) =>
    bars
      .filter(({ startMs }) => startMs < to)
      .map((bar) => ({ ...bar, startMs: clamp(bar.startMs), endMs: clamp(bar.endMs) }));
  return { requests: clip(requests), spans: clip(later) };
}
