// The policy for how many streams a kernel's launches may spread over.
//
// More streams cost more events and waits. They pay only if the device has room for more of the kernel at once, and if
// it runs for long enough that the lane can launch that many meanwhile. So a few of its launches are timed.
import type { StreamGroup } from '../../device/streams/stream-group.js';
import type { Timer } from '../../device/streams/timers.js';
import type { KernelLaunch, LaunchedKernel } from '../launch.js';

/** A kernel earns a stream for each such time that it runs. This is a little over what a launch costs the lane. */
const MS_PER_STREAM = 0.005;

/** Two of every so many launches are timed. */
const SAMPLING_PERIOD = 512;

/** How long one kernel runs while all its blocks have an SM, in which case their number hardly matters. */
export class KernelTime {
  #launches = 0;
  #latest = 0;
  #previous = 0;

  /** The lesser of two samples, since a lane that is interrupted makes one too long. It is 0 until there are two. */
  get milliseconds(): number {
    return Math.min(this.#latest, this.#previous);
  }

  /** Counts a launch, and gives a timer if it is one to time. */
  countLaunch(): Timer | undefined {
    return this.#launches++ % SAMPLING_PERIOD < 2 ? this.#addSample : undefined;
  }

  readonly #addSample: Timer = (interval) => {
    if (!interval) return;
    this.#previous = this.#latest;
    this.#latest = interval.end - interval.start;
  };
}

/** The times of one scheduler's kernels. */
export class KernelTimes {
  readonly #byKernel = new WeakMap<LaunchedKernel, KernelTime>();

  /** Undefined if the launch has no use for more streams, however long it runs. */
  of(launch: KernelLaunch): KernelTime | undefined {
    const { compute } = launch.tenant;
    if (!isCrowded(compute) || Math.min(roomFor(launch), compute.widest) <= compute.capacity)
      return undefined;
    let time = this.#byKernel.get(launch.kernel);
    if (time === undefined) {
      time = new KernelTime();
      this.#byKernel.set(launch.kernel, time);
    }
    return time;
  }
}

/** How many streams the launch may choose among. */
export function widthFor(launch: KernelLaunch, milliseconds: number): number {
  const { capacity, widest } = launch.tenant.compute;
  // Only powers of two, so that noise in the times seldom moves a loop's tasks to other streams.
  let earned = 1;
  while (earned < widest && 2 * earned * MS_PER_STREAM <= milliseconds) earned *= 2;
  return Math.max(capacity, Math.min(earned, roomFor(launch), widest));
}

/** Idle streams are taken in order, so the last one has work only once the others have. */
function isCrowded({ timelines, capacity }: StreamGroup): boolean {
  return timelines.length >= capacity && (timelines[capacity - 1]?.backlog ?? 0) > 0;
}

/** How many such launches the place holds at once, with an SM for each block. */
function roomFor({ geometry: { gridX, gridY, gridZ }, tenant }: KernelLaunch): number {
  return Math.floor(tenant.place.smCount / (gridX * gridY * gridZ));
}
