// Reads the README and docs/: their code blocks, headings and links.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { root } from '../support/program.js';

const FENCED = /^ *```(.*)\n([\s\S]*?)^ *```$/gm;
const HEADING = /^#+ (.*)$/gm;
const LINK = /\[([^\]]*)\]\(([^)\s]+)\)/g;

const docs = readdirSync(join(root, 'docs')).filter((name) => name.endsWith('.md'));
export const pages = ['README.md', ...docs.map((name) => `docs/${name}`)];

export const textOf = (page: string) => readFileSync(join(root, page), 'utf8');

/** The page with its code blocks blanked, so that positions stay the same. */
const proseOf = (page: string) => textOf(page).replace(FENCED, (block) => ' '.repeat(block.length));

/** Tells equal names apart as GitHub does equal headings: `name`, `name-1`, `name-2`. */
function newNumbering() {
  const counts = new Map<string, number>();
  return (name: string) => {
    const count = counts.get(name) ?? 0;
    counts.set(name, count + 1);
    return count === 0 ? name : `${name}-${count}`;
  };
}

function headingsOf(page: string) {
  const numbered = newNumbering();
  return Array.from(proseOf(page).matchAll(HEADING), ({ 1: title, index }) => {
    const words = title.replace(LINK, '$1').replace(/[^\p{L}\p{N}_ -]/gu, '');
    return { index, anchor: numbered(words.toLowerCase().replaceAll(' ', '-')) };
  });
}

export function anchorsOf(page: string): string[] {
  const explicit = Array.from(proseOf(page).matchAll(/<a (?:id|name)="(.*?)"/g), ([, anchor]) => anchor);
  return [...headingsOf(page).map(({ anchor }) => anchor), ...explicit];
}

export function relativeLinksOf(page: string): string[] {
  const prose = proseOf(page).replace(/`[^`]*`/g, '');
  return Array.from(prose.matchAll(LINK), ([, , target]) => target).filter((target) => !/^\w+:/.test(target));
}

/** A block is named as in `docs/guide.md#data js`, and the next such under that heading `docs/guide.md#data js-1`. */
export function blocksOf(page: string) {
  const [headings, numbered] = [headingsOf(page), newNumbering()];
  return Array.from(textOf(page).matchAll(FENCED), ({ 1: language, 2: code, index }) => {
    const { anchor } = headings.findLast((heading) => heading.index < index);
    return { name: numbered(`${page}#${anchor} ${language}`), language, code };
  });
}
