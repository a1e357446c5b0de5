import { expect, test } from 'vitest';
import { TRIALS } from '../../bench/isolation/trials.js';
import { runNode } from '../support/program.js';

const bench = (...args) => runNode(['dist/bench/isolation/main.js', ...args]);

test("every trial's results are right at a small size", async () => {
  const stdout = TRIALS.map(({ name }) => `ok ${name}\n`).join('');
  expect(await bench('--check')).toMatchObject({ status: 0, stdout, stderr: '' });
});

test.each([
  [[], /say nothing about a GPU/],
  [['--check', '--only', 'z'], /no trial "z"/],
])('%j is refused', async (args, reason) => {
  expect(await bench(...args)).toMatchObject({
    status: 1,
    stdout: '',
    stderr: expect.stringMatching(reason),
  });
});
