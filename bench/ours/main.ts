// execplace as one of the programs that harness/protocol.ts describes, through its public API alone.
import { readGraph } from '../graphs/file.js';
import { printSample, readRequest } from '../harness/protocol.js';
import { timeGraph } from './graphs.js';
import { timeTransfers } from './transfers.js';

const { section, rounds, operands } = readRequest();

for (const operand of operands) {
  if (section === 'transfers') {
    for (const memory of ['pinned', 'pageable'] as const) {
      for (const sample of await timeTransfers(memory, Number(operand), rounds)) await printSample(sample);
    }
  } else if (section === 'graphs' || section === 'latency') {
    await printSample(await timeGraph(readGraph(operand), rounds, section === 'graphs' ? 'round' : 'task'));
  } else {
    throw new Error(`unknown section ${section}`);
  }
}
