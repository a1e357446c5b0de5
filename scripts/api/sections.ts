// Decides where each declaration is listed. Entry points reach many of the same, and each is shown once.
import type { Declaration } from './declarations.js';
import type { Reach } from './extraction.js';

export interface Section extends Omit<Reach, 'declarations'> {
  /** The names of all its exports, wherever they are shown. */
  readonly exports: readonly string[];
  /** The exports that are shown here. */
  readonly own: readonly Declaration[];
  /** What its signatures use, and no entry point exports. */
  readonly unexported: readonly Declaration[];
}

/** The word `export` lengthens a line, so the formatter may have wrapped one declaration in two ways. */
const isSame = (a: string, b: string): boolean => a.replace(/[\s,]/g, '') === b.replace(/[\s,]/g, '');

export function sectionsOf(reaches: readonly Reach[]): Section[] {
  // The smallest comes first, so that what `execplace` takes from `execplace/places` is shown under that.
  const bySize = reaches.toSorted((a, b) => a.declarations.length - b.declarations.length);
  const homeOf = ({ code }: Declaration) =>
    bySize.find(({ declarations }) =>
      declarations.some((other) => isSame(other.code, code) && other.isExported),
    );
  const firstToReach = ({ code }: Declaration) =>
    reaches.find(({ declarations }) => declarations.some((other) => isSame(other.code, code)));

  return reaches.map((reach) => {
    const { declarations, ...entry } = reach;
    return {
      ...entry,
      exports: [...new Set(declarations.filter(({ isExported }) => isExported).map(({ name }) => name))],
      own: declarations.filter((each) => homeOf(each) === reach),
      unexported: declarations.filter((each) => !homeOf(each) && firstToReach(each) === reach),
    };
  });
}
