import { expect, test } from 'vitest';
import { SECTION_NAMES } from '../../bench/sections/index.js';
import { runNode } from '../support/program.js';

const bench = (...args) => runNode(['dist/bench/main.js', ...args], { EXECPLACE_DRIVER: 'simulator' });

async function check(sections) {
  const { status, stdout, stderr } = await bench('--check', '--only', sections.join(','));
  expect(stderr.split('\n').filter((line) => line && !line.includes('] Running '))).toEqual([]);
  expect(status).toBe(0);
  for (const section of sections)
    expect(stdout).toContain(
      `${['frameworks', 'models', 'preemption', 'colocate', 'cholesky'].includes(section) ? 'left out' : 'ok'} ${section}: `,
    );
  return stdout;
}

test("every section for a GPU gives the CPU's results", async () => {
  const stdout = await check(SECTION_NAMES.filter((section) => section !== 'growth'));
  expect(stdout).toContain('ok replay: ours-recorded on stencil/long');
});

test('every axis of growth gives right results', async () => {
  expect(await check(['growth'])).toContain('ok growth: ours-auto on reading-appends/10x');
});

test.each([[[]], [['--only', 'growth,scaling']]])('%j is not timed on the simulator', async (args) => {
  expect(await bench(...args)).toMatchObject({
    status: 1,
    stdout: '',
    stderr: expect.stringContaining('say nothing about a GPU'),
  });
});
