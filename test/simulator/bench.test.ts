import { expect, test } from 'vitest';
import { SECTION_NAMES } from '../../bench/sections/index.js';
import { runNode } from '../support/program.js';

test("every section of the benchmark gives the CPU's results", async () => {
  const { status, stdout, stderr } = await runNode(['dist/bench/main.js', '--check'], {
    EXECPLACE_DRIVER: 'simulator',
  });
  expect(stderr.split('\n').filter((line) => line && !line.includes('] Running '))).toEqual([]);
  expect(status).toBe(0);
  for (const section of SECTION_NAMES)
    expect(stdout).toContain(
      `${['frameworks', 'cholesky'].includes(section) ? 'left out' : 'ok'} ${section}: `,
    );
  expect(stdout).toContain('ok replay: ours-recorded on stencil/long');
});

test.each([[[]], [['--only', 'growth,scaling']]])('%j is not timed on the simulator', async (args) => {
  expect(await runNode(['dist/bench/main.js', ...args], { EXECPLACE_DRIVER: 'simulator' })).toMatchObject({
    status: 1,
    stdout: '',
    stderr: expect.stringContaining('say nothing about a GPU'),
  });
});
