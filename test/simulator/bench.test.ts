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
