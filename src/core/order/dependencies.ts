// The edges between jobs that are held in JavaScript. Planned jobs need none: marks order them.

import { Queue } from '../../support/queue.js';
import type { DataState } from '../data/logical-data.js';
import type { Epoch, Hold, Job } from '../job.js';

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
  job.hold = {
    predecessors: predecessors.length,
    successors: [],
    epoch,
    turn: predecessors.length > 0 ? 'to come' : 'taken',
  };
  for (const { hold } of predecessors) (hold as Hold).successors.push(job);
  for (const { data, writes } of job.accesses) {
    data.heldUsers ??= new Queue();
    data.heldUsers.push(job);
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
    while (data.heldUsers?.first?.isDecided) data.heldUsers.shift();
  }
  for (const piece of (job.hold as Hold).heirs ?? []) piece.heldReaders?.delete(job);
  for (const successor of (job.hold as Hold).successors) {
    if (--(successor.hold as Hold).predecessors === 0) freed.push(successor);
  }
  job.hold = undefined;
}

export function startedReadersOf({ heldReaders }: DataState): Job[] {
  return [...(heldReaders ?? [])].filter(({ hasStarted }) => hasStarted);
}

/** Holds later writers of these pieces behind a job that is reading what they were cut from. */
export function linkHeirs(reader: Job, pieces: readonly DataState[]): void {
  const hold = reader.hold as Hold;
  hold.heirs ??= new Set();
  for (const piece of pieces) {
    hold.heirs.add(piece);
    piece.heldReaders ??= new Set();
    piece.heldReaders.add(reader);
  }
}

/** These free jobs, and the accepted ones that wait only for them, directly or not. In program order. */
export function withFollowers(free: readonly Job[], accepts: (job: Job) => boolean): Job[] {
  const jobs = [...free];
  const passed = new Map<Job, number>();
  for (const { hold } of jobs) {
    for (const successor of (hold as Hold).successors) {
      const count = (passed.get(successor) ?? 0) + 1;
      if (count < (successor.hold as Hold).predecessors) passed.set(successor, count);
      else if (accepts(successor)) jobs.push(successor);
    }
  }
  return jobs.sort((a, b) => a.serial - b.serial);
}
