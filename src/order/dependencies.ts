// The edges between jobs that are held in JavaScript. Planned jobs need none: marks order them.
import type { Queue } from '../queue.js';
import type { Epoch, Hold, Job } from './job.js';

/** The held jobs that `job` conflicts with: the last writer of its data, and the readers of what it writes. */
export function predecessorsOf(job: Job): Job[] {
  const predecessors: Job[] = [];
  for (const { data, writes } of job.accesses) {
    if (data.heldWriter) predecessors.push(data.heldWriter);
    if (!writes || !data.heldReaders) continue;
    for (const reader of data.heldReaders) predecessors.push(reader);
  }
  return predecessors;
}

/** Holds later jobs behind this one. */
export function link(job: Job, predecessors: readonly Job[], epoch: Epoch): void {
  job.hold = { predecessors: predecessors.length, successors: [], epoch };
  for (const { hold } of predecessors) (hold as Hold).successors.push(job);
  for (const { data, writes } of job.accesses) {
    if (writes) {
      data.heldWriter = job;
      data.heldReaders = undefined;
    } else {
      data.heldReaders ??= new Set();
      data.heldReaders.add(job);
    }
  }
}

/** Adds the jobs that waited only for this one to `freed`. */
export function unlink(job: Job, freed: Queue<Job>): void {
  for (const { data } of job.accesses) {
    if (data.heldWriter === job) data.heldWriter = undefined;
    data.heldReaders?.delete(job);
  }
  for (const successor of (job.hold as Hold).successors) {
    if (--(successor.hold as Hold).predecessors === 0) freed.push(successor);
  }
  job.hold = undefined;
}
