// The Markdown of docs/api.md.
import type { Declaration } from './declarations.js';
import type { Section } from './sections.js';

const INTRODUCTION = `# API reference

Every signature of the package, with its doc comments. The [guide](guide.md) explains how they fit together.
\`npm run api\` writes this page from the source, and \`npm run lint\` fails if it is stale.

A *value* exists at run time, and a *type* is for \`import type\` only. What is *not exported* appears in
signatures, but cannot be imported. Whatever else an object has at run time is no part of the API, and may change.`;

export function pageOf(sections: readonly Section[], help: string, header: string): string {
  const titles = [...sections.map(titleOf), 'The command', 'The C header'];
  const blocks = [
    INTRODUCTION,
    titles.map((title) => `- ${linkTo(title)}`).join('\n'),
    ...sections.flatMap(blocksOf),
    '## The command',
    fenced('text', help),
    '## The C header',
    '[`native/include/execplace.h`](../native/include/execplace.h)',
    fenced('c', header),
  ];
  return `${blocks.join('\n\n')}\n`;
}

/** A bare `execplace` would have the same anchor as `ExecPlace`. */
function titleOf({ specifier }: Section): string {
  return `Module ${specifier}`;
}

function blocksOf(section: Section): string[] {
  const { exports, values, own, unexported } = section;
  return [
    `## ${titleOf(section)}`,
    ...listed(
      'Values',
      exports.filter((name) => values.includes(name)),
    ),
    ...listed(
      'Types',
      exports.filter((name) => !values.includes(name)),
    ),
    ...described(own, ''),
    ...described(unexported, ' (not exported)'),
  ];
}

function listed(label: string, names: readonly string[]): string[] {
  return names.length > 0 ? [`${label}:\n${names.map(linkTo).join(',\n')}.`] : [];
}

/** A type and a value of one name, or a function's overloads, share a heading. */
function described(declarations: readonly Declaration[], mark: string): string[] {
  return declarations.flatMap(({ name, summary, code }, index) => [
    ...(name === declarations[index - 1]?.name ? [] : [`### ${name}${mark}`]),
    ...(summary ? [summary] : []),
    fenced('ts', code),
  ]);
}

/** The fence is longer than any run of backticks in the text, so no text can end it. */
function fenced(language: string, text: string): string {
  const fence = '`'.repeat(Math.max(2, ...(text.match(/`+/g) ?? []).map((run) => run.length)) + 1);
  return `${fence}${language}\n${text.trimEnd()}\n${fence}`;
}

function linkTo(heading: string): string {
  const anchor = heading.toLowerCase().replaceAll(' ', '-').replaceAll('/', '');
  return `[${heading}](#${anchor})`;
}
