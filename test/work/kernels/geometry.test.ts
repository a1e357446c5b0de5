import { expect, test } from 'vitest';
import { checkGeometry, HOST_LIMITS, matchesChecked } from '../../../src/work/kernels/geometry.js';

test('a geometry that has matched no longer does once it has an unknown key', () => {
  const geometry = { grid: 1, block: 1 };
  const checked = checkGeometry(geometry, HOST_LIMITS);
  expect(matchesChecked(geometry, checked)).toBe(true);
  expect(matchesChecked(Object.assign(geometry, { shared: 64 }), checked)).toBe(false);
});
