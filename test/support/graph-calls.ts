// The driver's graph calls and their parameters, for tests of the simulator itself.
import koffi from 'koffi';
import { expect } from 'vitest';
import { call, cu, simulator } from './driver.js';

export const createGraph = () => call('cuGraphCreate', 'oi')(0);
export const destroyGraph = call('cuGraphDestroy', 'w');
export const instantiate = (graph) => call('cuGraphInstantiateWithFlags', 'oww')(graph, 0);
export const setParams = call('cuGraphExecKernelNodeSetParams_v2', 'wwp');
export const destroyExec = call('cuGraphExecDestroy', 'w');
export const launch = call('cuGraphLaunch', 'ww');
export const createStream = (flags = 1) => call('cuStreamCreate', 'oi')(flags);
export const setCurrent = call('cuCtxSetCurrent', 'w');

export const words = (...values) => BigUint64Array.from(values, BigInt);
const text = (value) => Buffer.from(`${value}\0`);

function adder(name, letters) {
  const add = call(name, `owpw${letters}`);
  return (graph, after, ...rest) => add(graph, words(...after), after.length, ...rest);
}
export const addKernel = adder('cuGraphAddKernelNode_v2', 'p');
export const addCopy = adder('cuGraphAddMemcpyNode', 'pw');
export const addChild = adder('cuGraphAddChildGraphNode', 'w');

/** Each `load` gives a library of its own. */
export function compile(name, source) {
  const program = call('nvrtcCreateProgram', 'oppipp')(text(source), text(`${name}.cu`), 0, null, null);
  call('nvrtcAddNameExpression', 'wp')(program, text(name));
  call('nvrtcCompileProgram', 'wip')(program, 0, null);
  const image = Buffer.alloc(Number(call('nvrtcGetCUBINSize', 'wo')(program)));
  call('nvrtcGetCUBIN', 'wp')(program, image);
  return {
    load: () => call('cuLibraryLoadData', 'opwwiwwi')(image, 0, 0, 0, 0, 0, 0),
    kernelOf: (library) => call('cuLibraryGetKernel', 'owp')(library, text(name)),
  };
}

/** Zeroed ints that the host and every device can use: `at(i)` is an address. */
export function ints(count) {
  const address = cu.allocatePinned(4 * count, 3);
  const values = new Int32Array(koffi.view(address, 4 * count)).fill(0);
  return { values, at: (index) => address + BigInt(4 * index) };
}

export function kernelNode(pointers, { func = 0, kernel, context = 0, grid = 1, block = 1 }) {
  const node = words(func, 0, 0, 0, 0, pointers, 0, kernel, context);
  new Uint32Array(node.buffer).set([grid, 1, 1, block, 1, 1], 2);
  return node;
}

export function copy(to, from, bytes, height = 1) {
  const end = (address) => [0, 0, 0, 0, 4, 0, address, 0, 0, 0, 0];
  return words(...end(from), ...end(to), bytes, height, 1);
}

export function expectViolation(action, result, report) {
  expect(action).toThrow(`gave ${result}`);
  expect(simulator.takeViolations()).toMatch(report);
}
