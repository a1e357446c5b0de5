// Apart from the suite, since these tests need the registry, git and CMake.
import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    name: 'install',
    include: ['test/install/*.test.ts'],
    // Some build the addon.
    testTimeout: 600_000,
    hookTimeout: 600_000,
  },
});
