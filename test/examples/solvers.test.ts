// The examples that solve differential equations, run as a user runs them.
import { describe, expect, test } from 'vitest';
import { runNode } from '../support/program.js';

const mainOf = (example: string) => `dist/examples/${example}/main.js`;

/** Node's arguments for a run in which every loop's body has `wrong` in place of `right`. */
function withSlip(right: string, wrong: string): string[] {
  const entry = new URL('../../dist/src/index.js', import.meta.url);
  const preload = `
    import { Scheduler } from '${entry}';
    for (const method of ['on', 'grid']) {
      const original = Scheduler.prototype[method];
      Scheduler.prototype[method] = function (...places) {
        const team = original.apply(this, places);
        return { parallelFor: (shape, args, body) => team.parallelFor(shape, args, body.replace('${right}', '${wrong}')) };
      };
    }`;
  return ['--import', `data:text/javascript,${encodeURIComponent(preload)}`];
}

describe.each([
  {
    example: 'conjugate-gradients',
    summary: /: \d{2,4} iterations in one launch/,
    right: '4 * p(i, j)',
    wrong: '4.01 * p(i, j)',
  },
  {
    example: 'heat',
    summary: /over 16 \+ 40 \+ \d+ SMs/,
    right: 'ratio * (',
    wrong: '1.01 * ratio * (',
  },
])('$example', ({ example, summary, right, wrong }) => {
  test('comes as close to the analytic solution as its grid allows', async () => {
    const { status, stdout, stderr } = await runNode([mainOf(example)]);
    expect({ status, stderr }).toEqual({ status: 0, stderr: '' });
    expect(stdout).toMatch(summary);
    const [, error, limit] = /error: (\S+) \(limit (\S+)\)/.exec(stdout) ?? [];
    // The limits are worst cases, but one that is orders above the error would let a wrong scheme pass.
    expect(Number(limit) / Number(error)).toSatisfy((slack: number) => slack >= 1 && slack < 20);
  });

  test('fails its check after a slip in the stencil', async () => {
    const { status, stderr } = await runNode([...withSlip(right, wrong), mainOf(example)]);
    expect(status).toBe(1);
    expect(stderr).toContain('its error is not within the limit');
  });

  test('with no GPU, points to the simulator', async () => {
    const { status, stderr } = await runNode([mainOf(example)], {
      EXECPLACE_DRIVER: 'cuda',
      CUDA_VISIBLE_DEVICES: '',
    });
    expect(status).toBe(1);
    expect(stderr).toContain('EXECPLACE_DRIVER=simulator');
  });
});
