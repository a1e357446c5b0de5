import { existsSync, readdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { root } from '../support/program.js';
import { anchorsOf, pages, relativeLinksOf, textOf } from './pages.js';

function leadsSomewhere(page: string, link: string): boolean {
  const [path, anchor] = link.split('#');
  const target = path ? join(dirname(page), path) : page;
  return existsSync(join(root, target)) && (anchor === undefined || anchorsOf(target).includes(anchor));
}

test.each(pages)('the links and anchors of %s lead somewhere', (page) => {
  expect(relativeLinksOf(page).filter((link) => !leadsSomewhere(page, link))).toEqual([]);
});

test('the README links to every page', () => {
  const linked = ['README.md', ...relativeLinksOf('README.md')];
  expect(pages.filter((page) => !linked.includes(page))).toEqual([]);
});

test('every example is listed, with a command whose program exists', () => {
  const text = textOf('docs/examples.md');
  const folders = readdirSync(join(root, 'examples'), { withFileTypes: true }).filter((x) => x.isDirectory());
  expect(folders.map(({ name }) => name).filter((name) => !text.includes(`/examples/${name}/`))).toEqual([]);

  const sources = Array.from(text.matchAll(/`node dist\/(\S+)\.js/g), ([, path]) => `${path}.ts`);
  expect(sources).toContain('examples/heat/main.ts');
  expect(sources.filter((source) => !existsSync(join(root, source)))).toEqual([]);
});
