import { readFileSync } from 'node:fs';
import { Kernel } from 'execplace';
import { BUFFER_WORDS } from '../graphs/graph.js';
import { sourcePath } from '../harness/paths.js';

const source = readFileSync(sourcePath('kernels.cu'), 'utf8');

export const ONE_BLOCK = { grid: 1, block: BUFFER_WORDS };

export const mix = await Kernel.compile({
  source,
  name: 'mix',
  params: ['uint32', 'uint32', 'uint32*', 'const uint32*', 'const uint32*', 'const uint32*'],
});

export const invert = await Kernel.compile({ source, name: 'invert', params: ['uint32', 'uint32*'] });
