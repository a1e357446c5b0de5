import { expect, test } from 'vitest';
import { render } from '../../bench/isolation/report.js';
import { TRIALS } from '../../bench/isolation/trials.js';
import { runNode } from '../support/program.js';

const bench = (...args) => runNode(['dist/bench/isolation/main.js', ...args]);

test("every trial's results are right at a small size", async () => {
  const stdout = TRIALS.map(({ name }) => `ok ${name}\n`).join('');
  expect(await bench('--check')).toMatchObject({ status: 0, stdout, stderr: '' });
});

test('a trial brings the idle one that it is judged against', async () => {
  expect(await bench('--check', '--only', 'c')).toMatchObject({
    status: 0,
    stdout: 'ok idle-copies\nok c\n',
  });
});

test("wide graphs are judged against the captured graph's rates, alone and beside the requests", () => {
  const outcome = (seconds, tasksPerSecond) => ({ seconds: [seconds], tasksPerSecond, replayedShare: 1 });
  const [idle, wide] = ['idle', 'f'].map((name) => TRIALS.find((trial) => trial.name === name));
  const rows = [
    { trial: idle, ours: outcome(1, 0) },
    { trial: wide, ours: outcome(3, 45), green: outcome(1, 100), alone: 150, greenAlone: 200 },
  ];
  expect(render(rows, undefined).split('\n').slice(-3)).toEqual([
    expect.stringContaining('p99, against idle | 3.00× | at most 2× | **missed**'),
    expect.stringContaining('alone, against a captured graph | 0.750× | at least 0.8× | **missed**'),
    expect.stringContaining('beside the requests, against a captured graph | 0.450× | at least 0.4× | met'),
  ]);
});

test('the peers on few streams have lines of their own, beside the same run of execplace', () => {
  const outcome = (tasksPerSecond) => ({ seconds: [1], tasksPerSecond, replayedShare: 0 });
  const peers = (green, priority) => ({ green: outcome(green), priority: outcome(priority) });
  const trial = TRIALS.find(({ name }) => name === 'b');
  const report = render([{ trial, ours: outcome(100), ...peers(200, 300), onFewStreams: peers(400, 500) }]);
  expect(report).toContain('chains, the peers on 64 streams | 100 | 0% | – | 200 | 300 |');
  expect(report).toContain('chains, the peers on 4 streams | 100 | 0% | – | 400 | 500 |');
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
