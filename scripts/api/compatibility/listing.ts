// Reads an API listing, and compares it with a release's.
import { parse } from './syntax.js';
import { TypeComparison } from './types.js';

export interface Listing {
  /** The text of docs/api.md. */
  readonly page: string;
  /** The keys of these fields of package.json. */
  readonly manifest: { readonly exports: readonly string[]; readonly bin: readonly string[] };
}

interface Export {
  readonly module: string;
  readonly name: string;
  readonly isValue: boolean;
}

export interface Flag {
  readonly command: string;
  readonly flag: string;
  /** Such as `<time>`, or empty if it takes none. */
  readonly value: string;
}

/** One sentence for each thing that has gone or narrowed since the release. */
export function breaksSince(release: Listing, today: Listing): string[] {
  const kept = new Set(factsOf(today));
  const gone = factsOf(release).filter((fact) => !kept.has(fact));

  const exports = exportsOf(release.page);
  const declarationsOf = ({ page }: Listing) => parse(fenced(page, 'ts'));
  const names = new Set(exports.map(({ name }) => name));
  const values = exports.filter(({ isValue }) => isValue).map(({ name }) => name);
  const comparison = new TypeComparison(declarationsOf(release), declarationsOf(today), names);
  return [...gone.map((fact) => `${fact} is gone`), ...comparison.breaks(values)];
}

/** All but the types. Each must stay exactly as it is. */
function factsOf({ page, manifest }: Listing): string[] {
  const help = fenced(page, 'text');
  return [
    ...manifest.exports.map((subpath) => `The subpath ${subpath}`),
    ...manifest.bin.map((name) => `The program ${name}`),
    ...exportsOf(page).flatMap(({ module, name, isValue }) => [
      `The export ${name} of ${module}`,
      ...(isValue ? [`The value ${name} of ${module}`] : []),
    ]),
    ...commandsOf(help).map((command) => `The command ${command}`),
    ...flagsOf(page).map(
      ({ command, flag, value }) => `The flag ${flag} ${value && 'with a value '}of ${command}`,
    ),
    ...captures(help, /^ {2}(\d+) /gm).map(([code]) => `The exit code ${code}`),
    ...headerFactsOf(fenced(page, 'c')).map((fact) => `In execplace.h, ${fact}`),
  ];
}

function exportsOf(page: string): Export[] {
  return captures(page, /^## Module (\S+)\n(.*?)^#/gms).flatMap(([module = '', lists = '']) =>
    captures(lists, /^(Values|Types):\n(.*?)\.$/gms).flatMap(([label, links = '']) =>
      captures(links, /^\[(.+?)\]/gm).map(([name = '']) => ({ module, name, isValue: label === 'Values' })),
    ),
  );
}

function commandsOf(help: string): string[] {
  const [, list = ''] = help.split('\n\n');
  return captures(list, /^ {2}(\w+)/gm).map(([command = '']) => command);
}

export function flagsOf(page: string): Flag[] {
  const help = fenced(page, 'text');
  return captures(help, /^Options of (\w+):\n((?: .*\n)+)/gm).flatMap(([owner = '', lines = '']) =>
    (owner === 'all' ? commandsOf(help) : [owner]).flatMap((command) =>
      captures(lines, /(?<=^ {2}|^ {2}-\w, )(-[\w-]+)(?: (<.+?>))?/gm).map(([flag = '', value = '']) => ({
        command,
        flag,
        value,
      })),
    ),
  );
}

/** Compiled programs rely on the number of each constant and the position of each field. */
function headerFactsOf(header: string): string[] {
  const code = header.replace(/\/\*.*?\*\//gs, ' ');
  const itemsOf = (text: string, separator: string) =>
    text
      .split(separator)
      .map((item) => item.replace(/\s+/g, ' ').replace(/\( /g, '(').trim())
      .filter(Boolean);

  const ENUM = /enum \{(.*?)\};/gs;
  const STRUCT = /typedef struct \w+ \{(.*?)\} (\w+);/gs;
  const DIRECTIVE = /^#ifdef __cplusplus.*?^#endif|^#[^\n]*/gms;
  const fields = captures(code, STRUCT).flatMap(([body = '', name]) => {
    const all = itemsOf(body, ';');
    // Programs index an array of views, so that struct cannot grow.
    const size = name === 'execplace_view' ? [`the size of ${name}`, `${all.length} fields`].join(', ') : [];
    return all.map((field, index) => `field ${index} of ${name}, ${field},`).concat(size);
  });
  return [
    // The version rises with each addition.
    ...captures(code, /^#define (EXECPLACE_API_VERSION|.*)/gm).map(([macro]) => `the macro ${macro}`),
    ...captures(code, ENUM).flatMap(([body = '']) => itemsOf(body, ',')),
    ...fields,
    ...itemsOf(code.replace(DIRECTIVE, '').replace(ENUM, '').replace(STRUCT, ''), ';'),
  ];
}

/** All the page's code in one language. */
function fenced(page: string, language: string): string {
  const blocks = captures(page, new RegExp(`^(\`{3,})${language}\\n(.*?)^\\1$`, 'gms'));
  return blocks.map(([, code]) => code).join('\n');
}

function captures(text: string, pattern: RegExp): (string | undefined)[][] {
  return Array.from(text.matchAll(pattern), (match) => match.slice(1));
}
