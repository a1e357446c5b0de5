// The names that users give to places, data and executors. A name is only ever shown, and may be any text.
import { checkLength, invalid } from './validation.js';

const MOST_NAME_CHARACTERS = 2 ** 20;

export function checkName(subject: string, name: unknown): string | undefined {
  if (name === undefined) return undefined;
  if (typeof name !== 'string') throw invalid(subject, 'a string', name);
  checkLength(subject, name.length, MOST_NAME_CHARACTERS, 'characters');
  return name;
}

/** `text` itself if it is not taken, or else `text (2)`, `text (3)` and so on. */
export function distinctFrom(taken: ReadonlySet<string>, text: string): string {
  let distinct = text;
  for (let number = 2; taken.has(distinct); number++) distinct = `${text} (${number})`;
  return distinct;
}
