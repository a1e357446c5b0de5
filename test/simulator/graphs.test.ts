// The simulator's graphs and stream capture, through the driver's own calls.
import { promisify } from 'node:util';
import koffi from 'koffi';
import { beforeEach, describe, expect, onTestFinished, test } from 'vitest';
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
import { root } from '../support/program.js';

// A violation halts its device for good, so tests that provoke one take a fresh device.
process.env.EXECPLACE_SIMULATOR_DEVICES = '32';
let devicesTaken = 1;
const freshContext = () => foreignContext(devicesTaken++);

const beginCapture = (stream, mode = 1) => call('cuStreamBeginCapture_v2', 'wi')(stream, mode);
const endCapture = call('cuStreamEndCapture', 'wo');
const unload = call('cuLibraryUnload', 'w');

// Appends a digit to a number, so that the result spells the order. A digit below 0 marks the SM instead.
const SOURCE = `extern "C" __global__ void step(int* to, const int* from, int digit, volatile int* latch) {
  while (latch && !*latch) __nanosleep(100000);
  unsigned sm;
  asm volatile("mov.u32 %0, %%smid;" : "=r"(sm));
  if (digit < 0) to[sm] = 1;
  else *to = 10 * *from + digit;
}`;

cu.init(0);
const primary = call('cuDevicePrimaryCtxRetain', 'oi')(0);
const { load, kernelOf } = compile('step', SOURCE);
const stepKernel = kernelOf(load());
const stepFunction = () => call('cuKernelGetFunction', 'ow')(stepKernel);

// Every node's arguments pass through these slots, so the simulator has to copy them.
setCurrent(primary);
const slots = ints(16);
const slotWords = new BigUint64Array(koffi.view(slots.at(0), 64));
slotWords.set([8, 10, 12, 14].map(slots.at));

function argumentsOf(to, from, digit, latch = 0) {
  slotWords.set(words(to, from, digit, latch), 4);
  return slots.at(0);
}

function step(
  to,
  from,
  digit,
  { func = 0, kernel = stepKernel, context = 0, grid = 1, block = 1, latch = 0 } = {},
) {
  return kernelNode(argumentsOf(to, from, digit, latch), { func, kernel, context, grid, block });
}

const launchStep = (on, ...values) =>
  cu.launchKernel(stepKernel, 1, 1, 1, 1, 1, 1, 0, on, argumentsOf(...values), null);

function run(graph) {
  const exec = instantiate(graph);
  try {
    launch(exec, stream);
    cu.synchronize(stream);
  } finally {
    destroyExec(exec);
  }
}

let stream: bigint;
let graph: bigint;
let x: ReturnType<typeof ints>;

function enter(context) {
  setCurrent(context);
  [stream, graph, x] = [createStream(), createGraph(), ints(1024)];
}
beforeEach(() => enter(primary));

describe('order', () => {
  test('launches follow their stream and each other, with the parameters that they were queued with', () => {
    const [other, latch] = [createStream(), ints(1)];
    const append = (digit) => step(x.at(0), x.at(0), digit);
    const second = addKernel(graph, [addKernel(graph, [], append(2))], append(3));
    const exec = instantiate(graph);
    launchStep(stream, x.at(0), x.at(0), 1, latch.at(0));
    launch(exec, stream);
    setParams(exec, second, append(4));
    launch(exec, other);
    launchStep(other, x.at(0), x.at(0), 5);
    destroyExec(exec);
    latch.values[0] = 1;
    cu.synchronize(other);
    run(graph);
    expect(x.values[0]).toBe(12324523);
  });

  test('a node that waits does not hold up one beside it', async () => {
    const latch = ints(1);
    for (let i = 0; i < 8; i++)
      addKernel(graph, [], step(x.at(i), x.at(i), 1, { latch: i ? latch.at(0) : 0 }));
    launch(instantiate(graph), stream);
    await expect.poll(() => x.values[0]).toBe(1);
    latch.values[0] = 1;
    cu.synchronize(stream);
  });

  test.each([
    ['two writes', 0, 0, 0, 1],
    ['a write and a read', 0, 0, 1, 0],
  ])('%s race without their edge', (_, to, from, secondTo, secondFrom) => {
    enter(freshContext());
    const build = (into) => {
      const first = addKernel(into, [], step(x.at(to), x.at(from), 1));
      addKernel(into, [first], step(x.at(secondTo), x.at(secondFrom), 2));
      return into;
    };
    run(build(graph));
    simulator.ignoreEdges(1);
    onTestFinished(() => simulator.ignoreEdges(0));
    expectViolation(() => run(build(createGraph())), 719, /^race: kernel step in node \d .* in node \d /);
  });

  test.each([0, 100, 199])('a writer must follow every one of 200 readers, number %i too', (missed) => {
    enter(freshContext());
    const build = (into, isKept) => {
      const readers = Array.from({ length: 200 }, (_, i) =>
        addKernel(into, [], step(x.at(i + 1), x.at(0), 1)),
      );
      addKernel(into, [addChild(into, readers.filter(isKept), createGraph())], step(x.at(0), x.at(0), 0));
      return into;
    };
    for (let i = 0; i < 3; i++) run(build(createGraph(), () => true));
    expectViolation(
      () => run(build(graph, (_, i) => i !== missed)),
      719,
      new RegExp(`^race: .*node ${missed} `),
    );
  });

  test('two executables of one graph race on two streams', () => {
    enter(freshContext());
    const latch = ints(1);
    addKernel(graph, [], step(x.at(0), x.at(0), 1, { latch: latch.at(0) }));
    for (const on of [stream, createStream()]) launch(instantiate(graph), on);
    latch.values[0] = 1;
    expectViolation(call('cuCtxSynchronize', ''), 719, /^race/);
  });

  test('copies and children take their turn, and a child is cloned', () => {
    const child = createGraph();
    const append = (digit) => step(x.at(0), x.at(0), digit);
    addKernel(child, [addKernel(child, [], append(2))], append(3));
    let last = addKernel(graph, [], append(1));
    for (const each of [child, createGraph(), child]) last = addChild(graph, [last], each);
    addCopy(graph, [last], copy(x.at(1), x.at(0), 4), primary);
    addKernel(child, [], append(9));
    destroyGraph(child);
    run(graph);
    run(createGraph());
    expect(x.values[1]).toBe(12323);
  });
});

describe('contexts and lifetimes', () => {
  test("the node's context decides its SMs, and a patch decides anew", () => {
    const green = cu.convertGreen(foreignGreenContext(16));
    const mark = (row, options) => step(x.at(256 * row), 0, -1, { grid: 264, ...options });
    const smCounts = () =>
      [0, 1, 2, 3].map((row) => x.values.slice(256 * row, 256 * row + 256).filter(Boolean).length);
    const func = stepFunction();
    addKernel(graph, [], mark(0, { context: green }));
    addKernel(graph, [], mark(1, { func, context: green }));
    setCurrent(green);
    const node = addKernel(graph, [], mark(2, { func }));
    const [exec, greenStream] = [instantiate(graph), createStream()];
    launch(exec, greenStream);
    setCurrent(primary);
    setParams(exec, node, mark(3, { func }));
    launch(exec, stream);
    cu.synchronize(stream);
    expect(smCounts()).toEqual([16, 132, 16, 132]);
  });

  test("a graph spans devices: a node's context waits for it, and its fault reaches the stream", () => {
    enter(freshContext());
    const far = freshContext();
    cu.push(far);
    const memory = cu.allocate(4);
    cu.pop();
    const node = addKernel(graph, [], step(memory, x.at(0), 7, { context: far }));
    addCopy(graph, [node], copy(x.at(1), memory, 4), far);
    const exec = instantiate(graph);
    launch(exec, stream);
    cu.push(far);
    cu.free(memory);
    cu.pop();
    expect(x.values[1]).toBe(7);
    launch(exec, stream);
    expectViolation(() => cu.synchronize(stream), 719, /^use after free: kernel step in node 0/);
  });

  test('a freed address matters only in a node that runs with it', () => {
    const context = freshContext();
    enter(context);
    const memory = cu.allocate(4);
    const node = addKernel(graph, [], step(memory, x.at(0), 1));
    const copies = createGraph();
    addCopy(copies, [], copy(x.at(0), memory, 4), context);
    const exec = instantiate(graph);
    cu.free(memory);
    setParams(exec, node, step(x.at(0), x.at(0), 1));
    launch(exec, stream);
    cu.synchronize(stream);
    expectViolation(() => run(copies), 719, /^use after free: copy in node 0/);
  });

  test('contexts and libraries outlive the executables and launches that use them', () => {
    const [green, context, library] = [foreignGreenContext(8), foreignContext(), load()];
    const graphs = [{ context: cu.convertGreen(green) }, { context }, { kernel: kernelOf(library) }].map(
      (options) => {
        const each = createGraph();
        addKernel(each, [], step(x.at(0), x.at(0), 1, options));
        return each;
      },
    );
    const execs = graphs.map(instantiate);
    expectViolation(() => cu.destroyGreen(green), 401, /^live graphs/);
    expectViolation(() => cu.destroyContext(context), 401, /^live graphs/);
    expectViolation(() => unload(library), 401, /^library in use.*executable graph/);
    launch(execs[2], stream);
    for (const exec of execs) destroyExec(exec);
    expectViolation(() => unload(library), 401, /^library in use.*without waiting/);
    cu.synchronize(stream);
    cu.destroyGreen(green);
    cu.destroyContext(context);
    unload(library);
    expectViolation(() => instantiate(graphs[0]), 709, /^destroyed handle.*context/);
    expectViolation(() => instantiate(graphs[1]), 709, /^destroyed handle.*context/);
    expectViolation(() => instantiate(graphs[2]), 400, /^destroyed handle.*unloaded/);
  });

  test('bad nodes and patches are refused', () => {
    const good = (options = {}) => step(x.at(0), x.at(0), 1, options);
    const [node, stranger] = [addKernel(graph, [], good()), addKernel(createGraph(), [], good())];
    const copyNode = addCopy(graph, [], copy(x.at(1), x.at(2), 4), primary);
    const exec = instantiate(graph);
    const late = addKernel(graph, [], good());
    for (const action of [
      () => addKernel(graph, [node, node], good()),
      () => addKernel(graph, [stranger], good()),
      () => addKernel(graph, [], good({ block: 1025 })),
      () => addKernel(graph, [], good({ grid: 0 })),
      () => addKernel(graph, [], good({ kernel: 0 })),
      () => addCopy(graph, [], copy(x.at(1), x.at(0), 4096), primary),
      () => addCopy(graph, [], copy(x.at(1), x.at(0), 4, 0), primary),
      () => setParams(exec, node, good({ context: foreignContext() })),
      ...[stranger, copyNode, late].map((other) => () => setParams(exec, other, good())),
    ]) {
      expect(action).toThrow(/gave 1$/);
    }
    const func = stepFunction();
    setCurrent(foreignContext());
    expect(() => addKernel(graph, [], good({ func }))).toThrow('gave 400');
    expectViolation(() => launch(exec, stream), 201, /^wrong context/);
    setCurrent(primary);
    destroyGraph(graph);
    expectViolation(() => setParams(exec, node, good()), 1, /^destroyed handle.*graph node/);
    expectViolation(() => launch(graph, stream), 1, /^unknown handle/);
  });

  test('the controls count and fail graph calls', () => {
    const census = () => [
      simulator.live('graphs'),
      simulator.live('graphExecs'),
      simulator.calls('cuGraphAddKernelNode'),
    ];
    const [graphs, execs, calls] = census();
    simulator.fail('cuGraphAddKernelNode', 0, 2);
    expect(() => addKernel(graph, [], step(0, 0, 0))).toThrow('gave 2');
    instantiate(graph);
    destroyGraph(graph);
    expect(census()).toEqual([graphs - 1, execs + 1, calls + 1]);
  });
});

describe('capture', () => {
  test("work becomes a chain in the stream's context, and runs only when launched", () => {
    const captured = call('cuGreenCtxStreamCreate', 'owii')(foreignGreenContext(8), 1, 0);
    beginCapture(captured);
    cu.setAsync(x.at(0), 4, 1, captured);
    launchStep(captured, x.at(0), x.at(0), 2);
    cu.copyAsync(x.at(1), x.at(0), 4, captured);
    cu.launchKernel(stepKernel, 264, 1, 1, 1, 1, 1, 0, captured, argumentsOf(x.at(2), 0, -1), null);
    addChild(graph, [], endCapture(captured));
    cu.synchronize(captured);
    expect(x.values.some(Boolean)).toBe(false);
    run(graph);
    expect(x.values.filter(Boolean)).toEqual(Int32Array.of(42, 42, 1, 1, 1, 1, 1, 1, 1, 1));
  });

  const newEvent = () => call('cuEventCreate', 'oi')(2);
  test.each([
    ['synchronizing the stream', 900, () => cu.synchronize(stream)],
    ['synchronizing the context', 900, call('cuCtxSynchronize', '')],
    ['allocating', 900, () => cu.allocate(4)],
    ['freeing', 900, () => cu.freePinned(x.at(0))],
    ['a synchronous copy', 900, () => cu.upload(x.at(0), Int32Array.of(1), 4)],
    ['launching a graph', 900, () => launch(instantiate(graph), stream)],
    ['waiting for an event', 905, () => call('cuStreamWaitEvent', 'wwi')(stream, newEvent(), 0)],
    ['recording an event', 801, () => call('cuEventRecord', 'ww')(newEvent(), stream)],
  ])('%s gives %i and invalidates it', (_, result, action) => {
    beginCapture(stream);
    expect(action).toThrow(`gave ${result}`);
    expect(() => cu.setAsync(x.at(0), 1, 1, stream)).toThrow('gave 901');
    const output = words(1);
    expect(() => call('cuStreamEndCapture', 'wp')(stream, output)).toThrow('gave 901');
    expect(output[0]).toBe(0n);
    action();
  });

  test('the mode decides which threads are restricted', async () => {
    const library = koffi.load(`${root}build/Release/libexecplace_simulator.so`);
    const elsewhere = (signature, ...values) => promisify(library.func(signature).async)(...values);
    const other = createStream();
    const synchronizeElsewhere = () => elsewhere('int cuStreamSynchronize(uint64_t)', other);
    beginCapture(stream, 1);
    expect(await synchronizeElsewhere()).toBe(0);
    endCapture(stream);
    beginCapture(stream, 2);
    cu.allocate(4);
    endCapture(stream);
    beginCapture(stream, 0);
    expect(await synchronizeElsewhere()).toBe(900);
    expect(await elsewhere('int cuStreamEndCapture(uint64_t, void*)', stream, words(0))).toBe(908);
    expect(() => endCapture(stream)).toThrow('gave 901');
  });

  test('it begins once, never on the legacy stream, and shuts that stream out if it is blocking', () => {
    expect(() => endCapture(stream)).toThrow('gave 401');
    expect(() => beginCapture(0)).toThrow('gave 900');
    const blocking = createStream(0);
    beginCapture(blocking);
    expect(() => beginCapture(blocking)).toThrow('gave 401');
    expect(() => launchStep(0, x.at(0), x.at(0), 1)).toThrow('gave 906');
    expect(() => endCapture(blocking)).toThrow('gave 901');
  });
});
