import { ContextPlace } from '../../../places/context-place.js';
import type { ExecPlace } from '../../../places/exec-place.js';
import { distinctFrom } from '../../../places/naming.js';
import type { PlaceTimes } from './trace.js';

const MOST_CHARACTERS = 200;

/** Lone surrogates have no UTF-8, and some parsers refuse a whole file for one. */
export function wellFormed(name: string): string {
  return name.replace(/\p{Surrogate}/gu, '\ufffd');
}

/** A name as one short line, for tools that take C strings. A control character shows as its symbol, such as ␀. */
export function labelOf(name: string): string {
  const short = name.length > MOST_CHARACTERS ? `${name.slice(0, MOST_CHARACTERS - 1)}…` : name;
  return wellFormed(short).replace(/[\p{Control}\ufffe\uffff]/gu, (character) => {
    const code = character.charCodeAt(0);
    return code < 0x20 ? String.fromCharCode(0x2400 + code) : '\ufffd';
  });
}

/**
 * A different title for each place of a trace, with its name as `quote` writes it. Open places differ already, but a trace
 * may also have a closed one that a later place resembles.
 */
export function titlesOf(
  places: readonly PlaceTimes[],
  quote: (name: string) => string,
): Map<ExecPlace, string> {
  const taken = new Set<string>();
  return new Map(
    places.map(({ place }) => {
      const title = distinctFrom(taken, place instanceof ContextPlace ? place.titled(quote) : `${place}`);
      taken.add(title);
      return [place, title];
    }),
  );
}
