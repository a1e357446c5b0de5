import { afterEach, expect } from 'vitest';
import { simulator } from './driver.js';

afterEach(() => {
  expect(simulator.takeViolations()).toBe('');
});
