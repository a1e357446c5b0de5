// The edges between pending jobs. A job that has retired needs none: sync points order its work on the GPU.
import type { Failure } from '../../support/failure.js';
import { List } from '../../support/list.js';
import type { Queue } from '../../support/queue.js';
import type { LogicalData, PendingUsers } from '../data/logical-data.js';
import type { Dependency, Epoch, Job, JobLinks } from '../job.js';

/** The pending jobs that use one piece of data, in the order of linking. A whole also lists the users of its pieces. */
class Users extends List<Job> implements PendingUsers {
  /** The latest that writes the piece, and those that read it since. */
  writer: Job | undefined = undefined;
  readers: Set<Job> | undefined = undefined;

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

/** Whether a pending job conflicts with this one, which is not linked yet. */
export function wouldBlock({ accesses }: Job): boolean {
  for (const { data, writes } of accesses) {
    const users = usersOf(data);
    if (users && (users.writer || (writes && users.readers?.size))) return true;
  }
  return false;
}

/** Whether any of these jobs is behind a pending job that is not one of them. */
export function isAnyBlocked(jobs: readonly Job[]): boolean {
  return jobs.some((job) => [...predecessorsOf(job)].some((predecessor) => !jobs.includes(predecessor)));
}

/** The edges that a job gets when it is linked: from the last writer of its data, and the readers of what it writes. */
function dependenciesOf(successor: Job): Dependency[] {
  const edges: Dependency[] = [];
  for (const { data, reads, writes } of successor.accesses) {
    const users = usersOf(data);
    const carriesPoison = reads && !data.keepOnSkip;
    if (users?.writer)
      edges.push({ predecessor: users.writer, successor, isForWrite: writes, carriesPoison });
    if (!writes || !users?.readers) continue;
    for (const predecessor of users.readers)
      edges.push({ predecessor, successor, isForWrite: true, carriesPoison: false });
  }
  return edges;
}

/** The jobs that block this one, or that would if it were linked now. */
export function* predecessorsOf(job: Job): Generator<Job> {
  for (const { predecessor } of job.links?.incoming ?? dependenciesOf(job))
    if (predecessor) yield predecessor;
}

export function* successorsOf(job: Job): Generator<Job> {
  for (const { successor } of job.links?.outgoing ?? []) yield successor;
}

/** Puts the job behind its predecessors, and blocks later jobs behind it. */
export function link(job: Job, epoch: Epoch): JobLinks {
  const incoming = dependenciesOf(job);
  for (const edge of incoming) edge.predecessor?.links?.outgoing.add(edge);
  const uses = [];
  for (const { data, writes } of job.accesses) {
    const users = ensureUsersOf(data);
    uses.push(users.push(job));
    if (data !== data.whole) uses.push(ensureUsersOf(data.whole).push(job));
    if (writes) {
      users.writer = job;
      users.readers = undefined;
    } else {
      users.addReader(job);
    }
  }
  const blockers = incoming.length;
  job.links = {
    epoch,
    blockers,
    incoming,
    outgoing: new Set(),
    uses,
    subPieces: undefined,
    wasBuffered: false,
  };
  return job.links;
}

/** Removes a retired job. The jobs that only it was blocking are added to `unblocked`. */
export function unlink(job: Job, unblocked: Queue<Job>): void {
  const { uses, subPieces, outgoing } = job.links as JobLinks;
  for (const { data } of job.accesses) {
    const users = usersOf(data) as Users;
    if (users.writer === job) users.writer = undefined;
    users.readers?.delete(job);
  }
  for (const node of uses) node.list.remove(node);
  for (const piece of subPieces ?? []) usersOf(piece)?.readers?.delete(job);
  for (const edge of outgoing) remove(edge, unblocked);
  job.links = undefined;
}

function remove(edge: Dependency, unblocked: Queue<Job>): void {
  const { predecessor, successor } = edge;
  if (predecessor === undefined) return;
  (predecessor.links as JobLinks).outgoing.delete(edge);
  edge.predecessor = undefined;
  if (--(successor.links as JobLinks).blockers === 0) unblocked.push(successor);
}

/**
 * A cancelled job reads nothing. It waits only for the earlier users of its outputs, so as to poison those in order. The
 * job that finishes a group goes on waiting: whether it counts as skipped depends on whether any of the others runs.
 */
export function stopWaitingForInputs(job: Job, unblocked: Queue<Job>): void {
  if (job.outcome?.finishesGroup) return;
  for (const edge of job.links?.incoming ?? []) if (!edge.isForWrite) remove(edge, unblocked);
}

/** The blocked jobs that read what this one writes, and so will be skipped if it is. */
export function dependentsOf(job: Job): Job[] {
  return [...(job.links?.outgoing ?? [])].flatMap((edge) => (edge.carriesPoison ? edge.successor : []));
}

/** For a job that is not linked yet: the abort that has poisoned one of its inputs, or is sure to. */
export function abortAheadOf({ accesses }: Job): Failure | undefined {
  for (const { data, reads } of accesses) {
    const writer = usersOf(data)?.writer;
    if (!reads || (writer && data.keepOnSkip)) continue;
    const failure = writer ? writer.cancellation : data.coherence.poison;
    if (failure?.error.code === 'ABORTED') return failure;
  }
  return undefined;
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
  const blockersSeen = new Map<Job, number>();
  for (const { links } of jobs) {
    for (const { successor } of (links as JobLinks).outgoing) {
      const count = (blockersSeen.get(successor) ?? 0) + 1;
      if (count < (successor.links as JobLinks).blockers) blockersSeen.set(successor, count);
      else if (accepts(successor)) jobs.push(successor);
    }
  }
  return jobs.sort((a, b) => a.serial - b.serial);
}
