// Settings under which a test can show what preemption does with no clock. Each lasts until the test ends.
import { onTestFinished } from 'vitest';
import { addon } from '../../native/binding.js';

export function setSlicing({ micros = 100, leastShare = 0.05 }) {
  addon.setSlicing(micros, leastShare);
  onTestFinished(() => addon.setSlicing(100, 0.05));
}

/** Work that is held then stays held. */
export const withoutLeastShare = () => setSlicing({ leastShare: 0 });

/** Slices so long that any graph is one piece, and so short that each node is. */
export const [LONG_SLICES, SHORT_SLICES] = [{ micros: 1e9 }, { micros: 0.01 }];
