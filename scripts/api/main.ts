// Writes docs/api.md. With --check it writes nothing there, and fails if the page is stale.
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { parseArgs } from 'node:util';
import { HELP } from '../../src/tools/cli/help.js';
import { readEntries } from './entries.js';
import { extract } from './extraction.js';
import { pageOf } from './page.js';
import { BUILD, pathOf } from './paths.js';
import { sectionsOf } from './sections.js';

const PAGE = pathOf('docs/api.md');

const { check } = parseArgs({ options: { check: { type: 'boolean' } } }).values;
const sections = sectionsOf(extract(readEntries()));
const page = pageOf(sections, HELP, readFileSync(pathOf('native/include/execplace.h'), 'utf8'));

if (!check) {
  writeFileSync(PAGE, page);
} else if (!existsSync(PAGE) || readFileSync(PAGE, 'utf8') !== page) {
  const fresh = join(BUILD, 'api.md');
  writeFileSync(fresh, page);
  console.error(`docs/api.md is stale. See how with: diff docs/api.md ${relative(pathOf('.'), fresh)}`);
  console.error("If the change is meant, run 'npm run api' and commit the page.");
  process.exitCode = 1;
}
