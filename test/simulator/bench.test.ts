import { execFileSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { SECTION_NAMES } from '../../bench/sections/index.js';
import { root, runNode } from '../support/program.js';

const bench = (...args) => runNode(['dist/bench/main.js', ...args], { EXECPLACE_DRIVER: 'simulator' });

const GPU_ONLY = ['frameworks', 'models', 'batching', 'preemption', 'colocate', 'cholesky'];
/** One case that each of these sections must have. */
const CASES = {
  fusion: 'ours-auto on stages/small',
  heat: 'ours-auto on parallel-for',
  vectors: 'ours-unfused on axpy',
  replay: 'ours-recorded on stencil/long',
  growth: 'ours-auto on reading-appends/10x',
};

test.each(SECTION_NAMES.filter((section) => !GPU_ONLY.includes(section)))(
  "the section %s gives the CPU's results",
  async (section) => {
    const { status, stdout, stderr } = await bench('--check', '--only', [section, ...GPU_ONLY].join(','));
    expect(stderr.split('\n').filter((line) => line && !line.includes('] Running '))).toEqual([]);
    expect(status).toBe(0);
    expect(stdout).toContain(`ok ${section}: ${CASES[section] ?? ''}`);
    for (const other of GPU_ONLY) expect(stdout).toContain(`left out ${other}: `);
  },
);

test('--cases runs only those, and names the known ones if it is given another', async () => {
  expect(await bench('--check', '--only', 'graphs,heat', '--cases', 'tree')).toMatchObject({
    status: 0,
    stdout: 'ok graphs: ours-off on tree\n',
  });
  expect(await bench('--check', '--only', 'heat', '--cases', 'tree')).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('plate-32,parallel-for, and got "tree"'),
  });
});

test('a section is shown before the next one starts', () => {
  const command = '"$0" dist/bench/main.js --check --only graphs,heat --cases tree,parallel-for 2>&1';
  const output = execFileSync('sh', ['-c', command, process.execPath], { cwd: root, encoding: 'utf8' });
  expect(output).toMatch(/ok graphs.*Running heat.*ok heat/s);
});

test.each([[[]], [['--only', 'growth,scaling']]])('%j is not timed on the simulator', async (args) => {
  expect(await bench(...args)).toMatchObject({
    status: 1,
    stdout: '',
    stderr: expect.stringContaining('say nothing about a GPU'),
  });
});
