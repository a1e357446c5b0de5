import { expect, test } from 'vitest';
import { runProgram } from '../support/program.js';

test('the package exports its API and nothing else, and places stand alone', async () => {
  const places = ['DataPlace', 'ExecPlace', 'ExecPlaceError', 'memoryTypeOf'];
  const printed = await runProgram(`
    print(Object.keys(await import('execplace/places')));
    print(Object.keys(await import('execplace')));
    print(Object.keys(await import('execplace/python')));
    print(Object.keys(await import('execplace/c')));
    print(Object.keys(await import('execplace/lab')));
    print(Object.keys(await import('execplace/pool')));
    const { cache } = (await import('node:module')).createRequire(process.cwd() + '/');
    const hasPromClient = () => Object.keys(cache).some((path) => path.includes('prom-client'));
    print([hasPromClient(), Object.keys(await import('execplace/metrics')), hasPromClient()]);
    print((await import('execplace/places')).ExecPlace === ExecPlace);`);
  expect(printed).toEqual([
    places,
    [...places, 'Kernel', 'KernelModule', 'Scheduler'].sort(),
    ['Python'],
    ['CBody', 'cApi'],
    ['info', 'report', 'startTrace', 'sweep'],
    ['ProcessPool'],
    [false, ['registerMetrics'], true],
    true,
  ]);
});
