// What the real NVRTC makes of fused stages.
import { expect, test } from 'vitest';
import { checkElement } from '../../src/core/data/element-types.js';
import { fusedSourceOf } from '../../src/work/fusion/fused-source.js';
import { sourceOf } from '../../src/work/loops/source.js';
import { describeEachNvrtc } from '../support/nvrtc.js';

const element = checkElement('float32');
const array = (name, writes) => ({ kind: 'data', name, element, writes, rank: 1 });
const loopOf = (body) => ({
  body,
  preamble: '',
  headers: [],
  rank: 1,
  threads: 256,
  parameters: [array('a', false), array('b', true)],
});

describeEachNvrtc((compile) => {
  const ptxOf = async ({ text, options }) => (await compile({ text, options, name: 'parallelFor' })).ptx;
  /** An operation with no rounding mode may still be contracted by the assembler. */
  const CONTRACTED = /fma\.|(?:mul|add)\.f32/;
  const fused = (first, second) =>
    fusedSourceOf({
      stages: [
        { loop: loopOf(first), held: [undefined, 0] },
        { loop: loopOf(second), held: [0, undefined] },
      ],
      scalars: 0,
      lead: 0,
      held: [{ element, isScalar: false, hasMemory: false }],
    });

  test('fused stages round after every operation, and keep their temporary in a register', async () => {
    const ptx = await ptxOf(fused('b[i] = a[i] * a[i];', 'b[i] = a[i] * 3 + 1;'));
    expect(ptx).not.toMatch(CONTRACTED);
    // Four unrolled iterations and a last one.
    expect([/ld\.global\./g, /st\.global\./g, /add\.rn/g].map((each) => ptx.match(each).length)).toEqual([
      5, 5, 5,
    ]);
    expect(ptx).toMatch(/griddepcontrol\.wait/);
  });

  test('a stage does not see the constant that an earlier one writes', async () => {
    expect(await ptxOf(fused('b[i] = 0.37f;', 'b[i] = a[i] * 3;'))).toMatch(/mul\.rn/);
  });

  test('a plain loop rounds in the same way by itself, with any arguments, and any other loop is contracted', async () => {
    const loop = loopOf('b[i] = a[i] * 3 + 1;');
    for (const more of [{}, { hasAliases: true }, { checksBounds: true }])
      expect(await ptxOf(sourceOf({ ...loop, ...more }))).not.toMatch(CONTRACTED);
    expect(await ptxOf(sourceOf(loopOf(`for (int n = 0; n < 9; n++) ${loop.body}`)))).toMatch(/fma\./);
  });
});
