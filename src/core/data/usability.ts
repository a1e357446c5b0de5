// Whether a call may use some data: it is open, it is this scheduler's, what is read has been written, and what is
// written is writable.
import { ExecPlaceError } from '../../../native/errors.js';
import type { DataAccess, LogicalData } from './logical-data.js';

export function checkUsable(data: LogicalData, reads: boolean): void {
  if (data.usableBy) return;
  if (data.whole.isClosed) throw new ExecPlaceError('CLOSED', `Cannot use ${data}: it is closed`);
  const unwritten = reads && data.pieces.find(({ usableBy }) => !usableBy);
  if (!unwritten) return;
  const remedy = 'Give it a fill, call set(), or write() it in a task first';
  throw new ExecPlaceError('UNINITIALIZED_DATA', `Cannot read ${unwritten}: it was never written. ${remedy}`);
}

export function checkAccess(owner: object, { data, reads }: DataAccess, needsContents: boolean): void {
  if (data.owner !== owner) {
    const remedy = 'Move its contents over with get() and set(), or lend it and adopt the loan';
    throw new ExecPlaceError(
      'INVALID_ARGUMENT',
      `Cannot use ${data}: it belongs to another scheduler. ${remedy}`,
    );
  }
  checkUsable(data, needsContents && reads);
}

export function checkWritable(data: LogicalData): void {
  if (!data.whole.external?.isReadOnly) return;
  const remedy = 'Write to other data, or adopt a writable copy';
  throw new ExecPlaceError(
    'INVALID_ARGUMENT',
    `Cannot write ${data}: its adopted memory is read-only. ${remedy}`,
  );
}
