// The edges between pending jobs. A job that has retired needs none: sync points order its work on the GPU.
import { Queue } from '../../support/queue.js';
import type { LogicalData, PendingUsers } from '../data/logical-data.js';
import type { Epoch, Job, JobLinks } from '../job.js';

/** The pending jobs that use one piece of data. */
class Users implements PendingUsers {
  /** The latest that writes it, and those that read it since. */
  writer: Job | undefined = undefined;
  readers: Set<Job> | undefined = undefined;
  /** All of them, in the order of linking. The first has not retired. */
  readonly all = new Queue<Job>();

  get first(): Job | undefined {
    return this.all.first;
  }

  addReader(job: Job): void {
    this.readers ??= new Set();
    this.readers.add(job);
  }
}

const usersOf = (data: LogicalData) => data.pendingUsers as Users | undefined;

function ensureUsersOf(data: LogicalData): Users {
  data.pendingUsers ??= new Users();
  return usersOf(data) as Users;
}

/** The pending jobs that conflict with `job`: the last writer of its data, and the readers of what it writes. */
export function predecessorsOf(job: Job): Job[] {
  const predecessors: Job[] = [];
  for (const { data, writes } of job.accesses) {
    const users = usersOf(data);
    if (users?.writer) predecessors.push(users.writer);
    if (!writes || !users?.readers) continue;
    for (const reader of users.readers) predecessors.push(reader);
  }
  return predecessors;
}

/** Puts the job behind its predecessors, and blocks later jobs behind it. */
export function link(job: Job, predecessors: readonly Job[], epoch: Epoch): void {
  job.links = {
    epoch,
    predecessors: predecessors.length,
    successors: [],
    subPieces: undefined,
    wasBuffered: false,
  };
  for (const { links } of predecessors) (links as JobLinks).successors.push(job);
  for (const { data, writes } of job.accesses) {
    const users = ensureUsersOf(data);
    users.all.push(job);
    if (writes) {
      users.writer = job;
      users.readers = undefined;
    } else {
      users.addReader(job);
    }
  }
}

/** Removes a retired job. The jobs that only it was blocking are added to `unblocked`. */
export function unlink(job: Job, unblocked: Queue<Job>): void {
  const { subPieces, successors } = job.links as JobLinks;
  for (const { data } of job.accesses) {
    const users = usersOf(data) as Users;
    if (users.writer === job) users.writer = undefined;
    users.readers?.delete(job);
    while (users.first?.isRetired) users.all.shift();
  }
  for (const piece of subPieces ?? []) usersOf(piece)?.readers?.delete(job);
  for (const successor of successors) {
    if (--(successor.links as JobLinks).predecessors === 0) unblocked.push(successor);
  }
  job.links = undefined;
}

/** The bodies and loans that are reading the data now. */
export function runningReadersOf(data: LogicalData): Job[] {
  return [...(usersOf(data)?.readers ?? [])].filter(({ hasStarted }) => hasStarted);
}

/** Lets the next writer of the data, which is its split, pass this reader. */
export function unlinkReader(reader: Job, data: LogicalData): void {
  usersOf(data)?.readers?.delete(reader);
}

/** Blocks later writers of these pieces behind a job that is reading the piece that they were split from. */
export function linkReader(reader: Job, subPieces: readonly LogicalData[]): void {
  const links = reader.links as JobLinks;
  links.subPieces ??= new Set();
  for (const piece of subPieces) {
    links.subPieces.add(piece);
    ensureUsersOf(piece).addReader(reader);
  }
}

/** These unblocked jobs, and the accepted jobs that are blocked only by them, directly or not. In program order. */
export function withFollowers(unblocked: readonly Job[], accepts: (job: Job) => boolean): Job[] {
  const jobs = [...unblocked];
  const predecessorsSeen = new Map<Job, number>();
  for (const { links } of jobs) {
    for (const successor of (links as JobLinks).successors) {
      const count = (predecessorsSeen.get(successor) ?? 0) + 1;
      if (count < (successor.links as JobLinks).predecessors) predecessorsSeen.set(successor, count);
      else if (accepts(successor)) jobs.push(successor);
    }
  }
  return jobs.sort((a, b) => a.serial - b.serial);
}
