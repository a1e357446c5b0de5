// The graph algorithms behind replay, held against plain reachability.
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { narrowed, pruned, reduced } from '../../../src/work/graphs/edges.js';

const graphs = (minLength, maxLength) =>
  fc
    .array(fc.array(fc.oneof(fc.nat(3), fc.nat()), { maxLength: 4 }), { minLength, maxLength, size: 'max' })
    .map((nodes) =>
      nodes.map((backs, node) => (node ? [...new Set(backs.map((back) => node - 1 - (back % node)))] : [])),
    );

function ancestorsOf(edges) {
  const ancestors = [];
  for (const before of edges)
    ancestors.push(before.reduce((all, node) => all | ancestors[node] | (1n << BigInt(node)), 0n));
  return ancestors;
}

test.each([
  [0, 40, 200],
  [2100, 3500, 5],
])('a reduction of %i to %i nodes keeps exactly the edges that no path implies', (least, most, numRuns) => {
  const isExact = fc.property(graphs(least, most), (edges) => {
    const ancestors = ancestorsOf(edges);
    const needed = edges.map((before) =>
      before
        .filter((node) => !before.some((other) => (ancestors[other] >> BigInt(node)) & 1n))
        .sort((a, b) => b - a),
    );
    expect(reduced(edges)).toEqual(needed);
    expect(ancestorsOf(pruned(edges))).toEqual(ancestors);
  });
  fc.assert(isExact, { seed: 1, numRuns, endOnFailure: true });
});

test('narrowing lays independent nodes on a few chains, and joins no two groups', () => {
  const [a, b] = [{}, {}];
  const independent = Array.from({ length: 8 }, () => []);
  expect(narrowed(independent, [a, b, a, b, a, b, a, a], 2)).toEqual({
    added: [undefined, undefined, undefined, undefined, 0, 1, 2, 4],
    chains: 4,
  });
});
