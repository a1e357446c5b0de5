import { ExecPlaceError } from '../native/errors.js';
import { ContextPlace } from './context-place.js';
import { invalid } from './validation.js';

/** Checks a list of GPU places and returns the open ones, at least one. A list may outlive some of its partitions. */
export function checkPlaces(subject: string, list: readonly unknown[]): ContextPlace[] {
  if (list.length === 0) throw invalid(subject, 'at least one place', list);
  const seen = new Set<ContextPlace>();
  const places = Array.from(list, (place, index) => {
    if (!(place instanceof ContextPlace)) throw invalid(`${subject}[${index}]`, 'a GPU place', place);
    if (seen.add(place).size > index) return place;
    throw new ExecPlaceError('INVALID_ARGUMENT', `${subject} must differ, but ${place} is there twice`);
  });
  const open = places.filter(({ isOpen }) => isOpen);
  if (open.length === 0) throw allClosed(places);
  return open;
}

export function allClosed(places: readonly ContextPlace[]): ExecPlaceError {
  return new ExecPlaceError('CLOSED', `Cannot use ${places.join(' or ')}: each is closed or released`);
}
