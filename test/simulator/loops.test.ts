// The simulator's conditional WHILE nodes, through the driver's own calls.
import koffi from 'koffi';
import { beforeEach, describe, expect, test } from 'vitest';
import { call, cu, foreignContext, foreignGreenContext, simulator } from '../support/driver.js';
import {
  addChild,
  addCopy,
  addKernel,
  compile,
  copy,
  createGraph,
  createStream,
  destroyExec,
  destroyGraph,
  expectViolation,
  instantiate,
  ints,
  kernelNode,
  launch,
  setCurrent,
  setParams,
  words,
} from '../support/graph-calls.js';
import { runProgram } from '../support/program.js';

// A violation halts its device for good, so tests that provoke one take a fresh device.
process.env.EXECPLACE_SIMULATOR_DEVICES = '32';
let devicesTaken = 1;
const freshContext = () => foreignContext(devicesTaken++);

const DECLARATION =
  'extern "C" __device__ void cudaGraphSetConditional(unsigned long long handle, unsigned value);';

// Stores `factor * from + term`. Given a condition, it has the loop go on while that is below the limit.
const SOURCE = `${DECLARATION}
extern "C" __global__ void step(int* to, const int* from, int factor, int term, unsigned long long condition, int limit) {
  *to = factor * *from + term;
  if (condition) cudaGraphSetConditional(condition, *to < limit);
}`;

cu.init(0);
const primary = call('cuDevicePrimaryCtxRetain', 'oi')(0);
const { load, kernelOf } = compile('step', SOURCE);
const kernel = kernelOf(load());

setCurrent(primary);
const slots = ints(24);
const slotWords = new BigUint64Array(koffi.view(slots.at(0), 96));
slotWords.set([12, 14, 16, 18, 20, 22].map(slots.at));

function argumentsOf(to, from, factor, term, condition = 0, limit = 0) {
  slotWords.set(words(to, from, factor, term, condition, limit), 6);
  return slots.at(0);
}

const step = (...values) => kernelNode(argumentsOf(...values), { kernel });
/** Appends a digit to x[1], so that the result spells the order. */
const append = (digit) => step(x.at(1), x.at(1), 10, digit);
/** These count the iterations in x[0]. */
const reset = (condition, limit) => step(x.at(0), x.at(0), 0, 0, condition, limit);
const count = (condition, limit) => step(x.at(0), x.at(0), 1, 1, condition, limit);

const createHandle = call('cuGraphConditionalHandleCreate', 'owwii');
const createCondition = (initial?) =>
  createHandle(graph, context, initial ?? 0, initial === undefined ? 0 : 1);

/** `changes` replaces 32-bit words of the CUgraphNodeParams, by index. */
function addLoop(into, after, condition, { within = context, changes = {} } = {}) {
  const parameters = new BigUint64Array(32);
  parameters.set(words(13, 0, condition, 0, 0, within));
  Object.assign(new Uint32Array(parameters.buffer), { 6: 1, 7: 1 }, changes);
  const node = call('cuGraphAddNode_v2', 'owppwp')(into, words(...after), null, after.length, parameters);
  return { node, body: new BigUint64Array(koffi.view(parameters[4], 8))[0] };
}

/** Adds a loop of that many iterations. `fill` adds to its body, and returns the nodes that the count follows. */
function addCountedLoop(iterations, fill = (_body) => [], after = []) {
  const condition = createCondition();
  const { node, body } = addLoop(graph, [addKernel(graph, after, reset(condition, iterations))], condition);
  return { node, body, condition, last: addKernel(body, fill(body), count(condition, iterations)) };
}

function run() {
  const exec = instantiate(graph);
  try {
    launch(exec, stream);
    cu.synchronize(stream);
  } finally {
    destroyExec(exec);
  }
}

let context: bigint;
let stream: bigint;
let graph: bigint;
let x: ReturnType<typeof ints>;

function enter(entered) {
  setCurrent(entered);
  [context, stream, graph, x] = [entered, createStream(), createGraph(), ints(64)];
}
beforeEach(() => enter(primary));

describe('running', () => {
  test.each([
    [0, 14],
    [1, 1234],
    [3, 12323234],
  ])('%i iterations come between the nodes around them', (iterations, digits) => {
    const fill = (body) => [addKernel(body, [addKernel(body, [], append(2))], append(3))];
    const { node } = addCountedLoop(iterations, fill, [addKernel(graph, [], append(1))]);
    addKernel(graph, [node], append(4));
    run();
    expect([...x.values.slice(0, 2)]).toEqual([iterations, digits]);
  });

  test('a default value applies at each launch, and a body may be patched', () => {
    const condition = createCondition(1);
    const { body } = addLoop(graph, [], condition);
    addKernel(addLoop(graph, [], createCondition(0)).body, [], append(9));
    const last = addKernel(body, [], count(condition, 3));
    const exec = instantiate(graph);
    const counts = [3, 0, 9].map((limit) => {
      setParams(exec, last, count(condition, limit));
      launch(exec, stream);
      cu.synchronize(stream);
      return x.values[0];
    });
    expect([counts, x.values[1]]).toEqual([[3, 4, 9], 0]);
  });

  test('a body at a green context takes copies, empty nodes and captures', () => {
    enter(cu.convertGreen(foreignGreenContext(8)));
    cu.beginCapture(stream, 1);
    cu.setAsync(x.at(3), 7, 1, stream);
    cu.launchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, stream, argumentsOf(x.at(1), x.at(2), 10, 5), null);
    const captured = cu.endCapture(stream);
    addCountedLoop(3, (body) => {
      const joined = call('cuGraphAddEmptyNode', 'owpw')(body, words(addChild(body, [], captured)), 1);
      return [addCopy(body, [joined], copy(x.at(2), x.at(1), 4), context)];
    });
    run();
    expect([...x.values.slice(0, 4)]).toEqual([3, 555, 555, 7]);
  });

  test('a running loop holds up no other stream, and outlasts its graph and its stream', async () => {
    const own = foreignContext();
    const flag = ints(2);
    enter(own);
    const condition = createCondition(1);
    const { body } = addLoop(graph, [], condition);
    const counted = addKernel(body, [], count(0, 0));
    addKernel(body, [counted], step(flag.at(1), flag.at(0), 1, 0, condition, 1));
    const [exec, other] = [instantiate(graph), createStream()];
    launch(exec, stream);
    await expect.poll(() => x.values[0]).toBeGreaterThan(1);
    cu.setAsync(x.at(9), 7, 1, other);
    cu.synchronize(other);
    expect([x.values[9], cu.queryStream(stream)]).toEqual([7, 600]);
    for (const each of [stream, other]) cu.destroyStream(each);
    expectViolation(() => cu.destroyContext(own), 401, /^live graphs/);
    destroyExec(exec);
    destroyGraph(graph);
    flag.values[0] = 1;
    cu.destroyContext(own);
    expect(flag.values[1]).toBe(1);
  });

  test('a fault ends the loop', () => {
    enter(freshContext());
    addCountedLoop(1000, (body) => [
      addKernel(body, [addKernel(body, [], append(1))], step(8, x.at(1), 1, 0)),
    ]);
    expect(run).toThrow('gave 700');
    expect([...x.values.slice(0, 2)]).toEqual([0, 1]);
  });

  test('at the host place, setting a condition does nothing', async () => {
    const source = `${DECLARATION} extern "C" __global__ void set(int* x) { cudaGraphSetConditional(8, 1); *x = 7; }`;
    const printed = await runProgram(`
      const set = await Kernel.compile({ name: 'set', params: ['int32*'], source: '${source}' });
      const scheduler = new Scheduler();
      const x = counter(scheduler);
      scheduler.on(ExecPlace.host()).launch(set, one, x.readWrite());
      print((await x.get())[0]);`);
    expect(printed).toEqual([7]);
  });
});

describe('reports', () => {
  beforeEach(() => enter(freshContext()));

  test('a read at the start of an iteration follows a write at the end of the last', () => {
    addCountedLoop(50, (body) => {
      const readers = [2, 3].map((i) => addKernel(body, [], step(x.at(i), x.at(1), 1, 0)));
      addKernel(body, readers, step(x.at(1), x.at(2), 1, 1));
      return [];
    });
    run();
    expect([...x.values.slice(0, 4)]).toEqual([50, 50, 49, 49]);
  });

  // A report names the oldest access that is remembered.
  test('of 5,000 iterations with unordered readers, only the last is remembered', async () => {
    x.values[1] = 5;
    addCountedLoop(5000, (body) => [2, 3, 4].map((i) => addKernel(body, [], step(x.at(i), x.at(1), i, 0))));
    launch(instantiate(graph), stream);
    await expect.poll(() => [...x.values.slice(0, 5)], { timeout: 30_000 }).toEqual([5000, 5, 10, 15, 20]);
    const other = createStream();
    cu.setAsync(x.at(1), 0, 1, other);
    expectViolation(() => cu.synchronize(other), 719, /^race: memset .* kernel step in iteration 5000 /);
  });

  test('nodes of one iteration race without their edge', () => {
    addCountedLoop(3, (body) => [1, 2].map((digit) => addKernel(body, [], append(digit))));
    expectViolation(
      run,
      719,
      /^race: kernel step in iteration 1 in node [23] .* in iteration 1 in node [23] /,
    );
  });

  test('a body races with a node beside its loop', () => {
    addCountedLoop(3, (body) => [addKernel(body, [], append(1))]);
    addKernel(graph, [], append(2));
    expectViolation(run, 719, /^race: .*in node 5 /);
  });

  test('the bodies of two loops race', () => {
    for (const i of [2, 3]) {
      const condition = createCondition(1);
      const { body } = addLoop(graph, [], condition);
      addKernel(body, [], append(1));
      addKernel(body, [], step(x.at(i), x.at(i), 1, 1, condition, 3));
    }
    expectViolation(
      run,
      719,
      /^race: kernel step in iteration \d in node [15] .* in iteration \d in node [15] /,
    );
  });

  test('two kernels that set one condition race', () => {
    const { body, condition } = addCountedLoop(3);
    addKernel(body, [], step(x.at(1), x.at(1), 1, 1, condition, 3));
    expectViolation(run, 719, new RegExp(`^race: .* writes 0x${condition.toString(16)} .* writes it`));
  });

  test('a value does not last until the next launch', () => {
    const condition = createCondition();
    const first = addKernel(graph, [], reset(condition, 0));
    addLoop(graph, [first], condition);
    const exec = instantiate(graph);
    launch(exec, stream);
    cu.synchronize(stream);
    setParams(exec, first, reset(0, 0));
    launch(exec, stream);
    expectViolation(() => cu.synchronize(stream), 719, /^unset condition: loop test in node 1 /);
  });

  test('a condition is set only from its own graph', () => {
    const { condition } = addCountedLoop(1);
    cu.launchKernel(
      kernel,
      1,
      1,
      1,
      1,
      1,
      1,
      0,
      stream,
      argumentsOf(x.at(0), x.at(0), 0, 0, condition),
      null,
    );
    expectViolation(() => cu.synchronize(stream), 719, /^foreign condition: kernel step on stream/);
  });

  test('a condition is set only from its own context', () => {
    const [condition, stranger] = [createCondition(0), foreignContext(devicesTaken - 1)];
    const setter = kernelNode(argumentsOf(x.at(0), x.at(0), 0, 0, condition), { kernel, context: stranger });
    addLoop(graph, [addKernel(graph, [], setter)], condition);
    expectViolation(run, 719, /^foreign condition: kernel step in node 0/);
  });
});

describe('refusals', () => {
  const green = cu.convertGreen(foreignGreenContext(8));

  test('a handle serves exactly one node, of its own graph and context', () => {
    const condition = createCondition(0);
    expect(() => createHandle(graph, context, 0, 2)).toThrow(/gave 1$/);
    expect(() => instantiate(graph)).toThrow(/gave 1$/);
    expect(() => addLoop(createGraph(), [], condition)).toThrow(/gave 1$/);
    expect(() => addLoop(graph, [], condition, { within: green })).toThrow(/gave 1$/);
    addLoop(graph, [], condition);
    expect(() => addLoop(graph, [], condition)).toThrow(/gave 1$/);
    run();
    destroyGraph(graph);
    expectViolation(() => addLoop(createGraph(), [], condition), 1, /^destroyed handle.*conditional handle/);
  });

  test.each([
    ['a reserved word', { 3: 1 }, 1],
    ['a word beyond the union member', { 12: 1 }, 1],
    ['the last word', { 63: 1 }, 1],
    ['two bodies', { 7: 2 }, 1],
    ['an IF node', { 6: 0 }, 801],
    ['another type of node', { 0: 5 }, 801],
  ])('parameters with %s', (_, changes, result) => {
    expect(() => addLoop(graph, [], createCondition(), { changes })).toThrow(new RegExp(`gave ${result}$`));
  });

  const greenStep = () => kernelNode(argumentsOf(x.at(1), x.at(1), 1, 1), { kernel, context: green });
  const pageable = new Int32Array(1024);
  test.each([
    ['a kernel of another context', (body) => addKernel(body, [], greenStep())],
    ['a copy of another context', (body) => addCopy(body, [], copy(x.at(1), x.at(2), 4), green)],
    [
      'a copy of pageable memory',
      (body) => addCopy(body, [], copy(x.at(1), koffi.address(pageable), 4), context),
    ],
    [
      'a child of another context',
      (body) => {
        const child = createGraph();
        addKernel(child, [], greenStep());
        return addChild(body, [], child);
      },
    ],
  ])('a body with %s', (_, add) => {
    addCountedLoop(1, (body) => [add(body)]);
    expect(() => instantiate(graph)).toThrow(/gave 1$/);
  });

  test('a graph with a loop is no child, and has one executable at a time', () => {
    const { last } = addCountedLoop(2);
    expect(() => addChild(createGraph(), [], graph)).toThrow('gave 801');
    const exec = instantiate(graph);
    expect(() => instantiate(graph)).toThrow('gave 801');
    expect(() => setParams(exec, last, greenStep())).toThrow(/gave 1$/);
    destroyExec(exec);
    run();
    expect(x.values[0]).toBe(2);
  });

  test('a body belongs to its node, and has no loop of its own or edge from outside', () => {
    const graphs = simulator.live('graphs');
    const { node, body } = addCountedLoop(1);
    expect(() => addKernel(body, [node], append(1))).toThrow(/gave 1$/);
    expect(() => addLoop(body, [], createCondition())).toThrow('gave 801');
    expect(() => destroyGraph(body)).toThrow(/gave 1$/);
    expect(simulator.live('graphs')).toBe(graphs + 1);
    destroyGraph(graph);
    expect(simulator.live('graphs')).toBe(graphs - 1);
  });

  test.each(['cuGraphConditionalHandleCreate', 'cuGraphAddNode'])(
    'the controls count and fail %s',
    (name) => {
      const calls = simulator.calls(name);
      simulator.fail(name, 0, 2);
      expect(() => addCountedLoop(1)).toThrow(new RegExp(`^${name}(_v2)? gave 2$`));
      expect(simulator.calls(name)).toBe(calls + 1);
    },
  );
});
