// The metrics that are read from a scheduler's figures at each scrape.
import { EARLIER_PLACES } from '../../core/stats/task-stats.js';
import type { DetailedStats, DeviceStats, PlaceStats, Stats } from '../../support/stats.js';

export type Labels = Readonly<Record<string, string>>;

export const PREFIX = 'execplace_';

/** One metric. As Prometheus has it, those whose names end in `_total` are counters. The others are gauges. */
export interface Family {
  readonly name: string;
  readonly help: string;
  readonly labelNames: readonly string[];
  samplesOf(stats: DetailedStats): [labels: Labels, value: number][];
}

function ofScheduler(name: string, key: keyof Stats, help: string): Family {
  return { name, help, labelNames: [], samplesOf: (stats) => [[{}, stats[key]]] };
}

/** The sum of earlier places is left out. It grows by counts that were reported already, so rates would have them twice. */
function ofPlaces(name: string, read: (stats: PlaceStats) => number, help: string): Family {
  const samplesOf: Family['samplesOf'] = ({ places }) =>
    places
      .filter(({ place }) => place !== EARLIER_PLACES)
      .map((each) => [{ place: each.place, priority: `${each.priority}` }, read(each)]);
  return { name, help, labelNames: ['place', 'priority'], samplesOf };
}

function ofDevices(name: string, key: keyof DeviceStats, help: string): Family {
  const samplesOf: Family['samplesOf'] = ({ devices }) =>
    devices.map((each) => [{ device: `${each.device}` }, each[key]]);
  return { name, help, labelNames: ['device'], samplesOf };
}

export const FAMILIES: readonly Family[] = [
  ofPlaces('tasks_waiting', ({ waiting }) => waiting, 'Tasks that are submitted and not finished.'),
  ofPlaces('tasks_done_total', ({ done }) => done, 'Tasks that have succeeded.'),
  ofPlaces('tasks_failed_total', ({ failed }) => failed, 'Tasks that failed, were aborted or were skipped.'),
  ofPlaces('oldest_task_age_seconds', ({ oldestMs }) => oldestMs / 1e3, 'Age of the oldest waiting task.'),
  ofPlaces('gpu_seconds_total', ({ gpuMs }) => gpuMs / 1e3, 'Time of tasks on their streams, from samples.'),
  ofDevices('device_memory_held_bytes', 'heldBytes', 'Device memory held, cached blocks included.'),
  ofDevices('device_memory_live_bytes', 'liveBytes', 'Device memory that holds data.'),
  ofDevices('device_memory_limit_bytes', 'limitBytes', 'Device memory beyond which data is evicted.'),
  ofScheduler('host_memory_held_bytes', 'hostBytes', 'Host memory held, cached blocks included.'),
  ofScheduler('tasks_submitted_total', 'tasks', 'Tasks submitted at any place.'),
  ofScheduler('tasks_replayed_total', 'replayedTasks', 'Tasks that went out in a graph.'),
  ofScheduler('tasks_fused_total', 'fusedTasks', 'Loops that shared a kernel with others.'),
  ofScheduler('copies_total', 'copies', 'Copies between data places.'),
  ofScheduler('copied_bytes_total', 'bytesCopied', 'Bytes copied between data places.'),
  ofScheduler('evictions_total', 'evictions', 'Copies of data taken off a device to make room.'),
  ofScheduler('preemptions_total', 'preemptions', 'Holds of preemptible streams.'),
];
