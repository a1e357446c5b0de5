// Writes docs/api.md, and fails if the API has lost anything that a release had.
//   --check    writes nothing there, and fails if the page is stale
//   --release  also keeps the listing, as that of the version in package.json
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { parseArgs } from 'node:util';
import { HELP } from '../../src/tools/cli/help.js';
import { breaksSince } from './compatibility/listing.js';
import { readEntries } from './entries.js';
import { extract } from './extraction.js';
import { pageOf } from './page.js';
import { BUILD, pathOf } from './paths.js';
import { listingOf, readReleases, writeRelease } from './releases.js';
import { sectionsOf } from './sections.js';

const PAGE = pathOf('docs/api.md');
const RELEASES = pathOf('test/package/releases');

const { check, release } = parseArgs({
  options: { check: { type: 'boolean' }, release: { type: 'boolean' } },
}).values;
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

const manifest = JSON.parse(readFileSync(pathOf('package.json'), 'utf8'));
const listing = listingOf(page, manifest);
for (const [version, released] of readReleases(RELEASES)) {
  const breaks = breaksSince(released, listing);
  if (breaks.length === 0) continue;
  console.error([`This would break programs that were written for ${version}:`, ...breaks].join('\n  '));
  process.exitCode = 1;
}
if (release && !process.exitCode) writeRelease(RELEASES, manifest.version, listing);
