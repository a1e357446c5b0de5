// Today's command, given what a release's users have: its flags, and a file that it wrote.
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, describe, expect, test } from 'vitest';
import { flagsOf } from '../../scripts/api/compatibility/listing.js';
import { readReleases } from '../../scripts/api/releases.js';
import { root, runNode } from '../support/program.js';

const RELEASES = join(import.meta.dirname, 'releases');
const { bin } = JSON.parse(readFileSync(join(root, 'package.json'), 'utf8'));
const execplace = (...args) => runNode([bin.execplace, ...args]);

const folder = mkdtempSync(join(tmpdir(), 'execplace-releases-'));
afterAll(() => rmSync(folder, { recursive: true }));

// The listing shows only what the help says, which the parser might not do.
describe.each(readReleases(RELEASES))('the flags of %s', (_, { page }) => {
  const VALUES = { '<time>': '2ms', '<n>': '300', '<n,n,...>': '8,16', '<path>': join(folder, 'out') };
  const isHelp = ({ flag }) => flag === '-h' || flag === '--help';
  const argumentsOf = (name) =>
    flagsOf(page)
      .filter((each) => each.command === name && !isHelp(each))
      .flatMap(({ flag, value }) => (value ? [flag, VALUES[value]] : [flag]));

  test.each(['sweep', 'report'])('get %s as far as opening its file', async (command) => {
    expect(argumentsOf(command)).toContain('--p99');
    const { stdout, stderr } = await execplace(command, 'absent', ...argumentsOf(command));
    expect(stdout + stderr).toContain('Cannot read absent');
  });

  test('get the JSON of info, and the help', async () => {
    expect(JSON.parse((await execplace('info', ...argumentsOf('info'))).stdout)).toHaveProperty('devices');
    for (const flag of ['-h', '--help']) expect((await execplace(flag)).stdout).toMatch(/^Usage/);
  });
});

// Each release wrote its sweep on the simulator:
//   execplace sweep examples/sweep/workload.mjs --sms 8,16 --rate 100 --requests 300 --p99 1s
const sweepOf = (version) => join(RELEASES, version, 'sweep.json');
const reportOn = (file, ...args) => execplace('report', file, '--out', join(folder, 'sweep'), ...args);

test.each(readReleases(RELEASES))('a sweep that %s stored is read whole', async (version) => {
  const { status, stdout } = await reportOn(sweepOf(version), '--json');
  expect(status).toBe(0);
  expect(JSON.parse(stdout)).toEqual(JSON.parse(readFileSync(sweepOf(version), 'utf8')));
});

describe('a sweep that 0.1.0 stored', () => {
  const report = (...args) => reportOn(sweepOf('0.1.0'), ...args);

  test('gives the figures and the verdict that 0.1.0 printed, in the terminal and on the page', async () => {
    const rows = [
      ['No partition', '4.86 ms', '14.3 ms', '14.6 ms', '1,390', '100%'],
      ['Priority only', '8.27 ms', '20 ms', '20.5 ms', '243', '17%'],
      ['8 + 124 SMs', '5.21 ms', '12 ms', '16.3 ms', '294', '21%'],
      ['16 + 116 SMs', '5.53 ms', '12.2 ms', '13.2 ms', '318', '23%'],
    ];
    const { status, stdout } = await report();
    expect(status).toBe(0);
    const page = readFileSync(join(folder, 'sweep.html'), 'utf8').replace(/<[^>]*>/g, ' ');
    for (const text of [stdout, page].map((each) => each.replace(/\s+/g, ' '))) {
      for (const row of rows) expect(text).toContain(row.join(' '));
      expect(text).toContain('Give the urgent work 8 SMs');
      expect(text).not.toMatch(/Preemption|ended after/);
    }
    for (const kernel of ['binarize', 'search', 'pick', 'stretch']) expect(page).toContain(kernel);
  });

  test('can be judged by another target', async () => {
    const { status, stdout } = await report('--p99', '10ms', '--json');
    expect([status, JSON.parse(stdout).recommendedSms]).toEqual([3, null]);
  });
});
