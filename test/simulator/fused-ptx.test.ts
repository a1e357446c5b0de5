// What the real NVRTC makes of fused stages.
import { expect, test } from 'vitest';
import { checkElement } from '../../src/core/data/element-types.js';
import { fusedSourceOf } from '../../src/work/fusion/fused-source.js';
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
  test("a stage's product reaches the next stage's sum only through an integer operation", async () => {
    const { text } = fusedSourceOf({
      stages: [
        { loop: loopOf('b[i] = a[i] * a[i];'), held: [undefined, 0] },
        { loop: loopOf('b[i] = a[i] + 1;'), held: [0, undefined] },
      ],
      scalars: 0,
      lead: 0,
      held: [{ element, isScalar: false, hasMemory: false }],
    });
    const { ptx } = await compile({ text, name: 'parallelFor' });
    const products = Array.from(ptx.matchAll(/mul\.f32\s+(%\w+)/g), ([, register]) => register);
    const summands = Array.from(ptx.matchAll(/add\.f32\s+%\w+, (%\w+)/g), ([, register]) => register);
    // Four unrolled iterations and a last one, with one load and one store each.
    expect([products.length, summands.length]).toEqual([5, 5]);
    expect([ptx.match(/ld\.global\./g).length, ptx.match(/st\.global\./g).length]).toEqual([5, 5]);
    expect(summands.filter((register) => products.includes(register))).toEqual([]);
    expect(ptx).toMatch(/griddepcontrol\.wait/);
    expect(ptx).not.toMatch(/fma\.|ld\.global\.nc/);
  });
});
