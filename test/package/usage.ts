// Type-checked by types.test.ts, and never run.
import { createReadStream, createWriteStream } from 'node:fs';
import { pipeline } from 'node:stream/promises';
import type { ReadableStream } from 'node:stream/web';
import {
  type Data,
  DataPlace,
  type DeviceView,
  ExecPlace,
  type ExecPlaceError,
  type ItemCallback,
  Kernel,
  KernelModule,
  type Pipeline,
  Scheduler,
  type VariableAccess,
  type VariableTile,
} from 'execplace';
import { CBody, cApi } from 'execplace/c';
import { ExecPlace as PlacesAlone } from 'execplace/places';
import type { JobModule } from 'execplace/pool';
import { Python, type PythonObject, type PythonValue } from 'execplace/python';

type Same<A, B> = (<T>() => T extends A ? 1 : 2) extends <T>() => T extends B ? 1 : 2 ? true : false;
declare function is<Expected>(): <Actual>(
  value: Actual,
  ...proof: Same<Actual, Expected> extends true ? [] : [never]
) => void;

await using partition = await PlacesAlone.device(0).split([16, 'rest']);
const [fast, bulk] = partition.places;
is<bigint>()(fast.context);
is<number>()(bulk.smCount);
is<undefined>()(ExecPlace.host().context);
is<string>()(fast.activate(() => 'text' as string));
// @ts-expect-error: there are two places
partition.places[2];
// @ts-expect-error: a handle is a bigint
ExecPlace.fromContext(1234);
// @ts-expect-error: not a size
await fast.split(['half']);

await using scheduler = new Scheduler({ replay: 'off' });
using x = scheduler.data(new Float32Array(4));
const y = scheduler.data({ dtype: 'float32', shape: [4], fill: 0 });
const wide = scheduler.data({ dtype: 'int64', shape: [], fill: 1n });
const half = scheduler.data(new Uint16Array(4), { dtype: 'float16' });
const token = scheduler.token();
is<Data<'float32'>>()(x);
is<Data<'uint8'>>()(scheduler.data(Buffer.alloc(1)));
is<Data<'uint16'>>()(scheduler.data(new Uint16Array(1)));
is<Data<'float16'>>()(half);
is<BigInt64Array>()(await wide.get());
// @ts-expect-error: the wrong array
x.set(new Float64Array(4));
// @ts-expect-error: the wrong array for the dtype
scheduler.data(new Float32Array(4), { dtype: 'int32' });
// @ts-expect-error: only 64-bit integers take a bigint
scheduler.data({ dtype: 'int32', shape: [1], fill: 1n });
// @ts-expect-error: a token has no contents
token.get();

await using axpy = await Kernel.compile({
  name: 'axpy',
  source: '',
  params: ['int32', 'float32', 'const float32*', 'float32*'],
});
const mixed = await Kernel.load({ name: 'k', image: '', params: ['bool', 'uint64', { bytes: 8 }, 'void*'] });
const gpu = scheduler.on(fast, { priority: 1 });
const geometry = { grid: 1, block: 4 };

is<Promise<void>>()(gpu.launch(axpy, geometry, 4, 2, x.read(DataPlace.managed()), y.readWrite()).done);
gpu.launch(axpy, { grid: [1, 2], block: [4], sharedBytes: 0 }, 4, 2, null, y.write(), token.read());
gpu.launch(mixed, geometry, true, 1n, new Int32Array(2), half.write());
const taps = scheduler.global(await KernelModule.compile({ source: '' }), 'taps', {
  dtype: 'float32',
  shape: [3],
});
gpu.launch(axpy, geometry, 4, 2, taps.read(), y.write(), taps.rows(0, 1).read(), token.read());
taps satisfies Data<'float32'>;
is<VariableTile<'float32'>>()(taps.rows(0, 1));
is<VariableAccess<'float32', 'read'>>()(taps.read());
// @ts-expect-error: too few arguments
gpu.launch(axpy, geometry, 4, 2, x.read());
// @ts-expect-error: too many
gpu.launch(axpy, geometry, 4, 2, x.read(), y.write(), x.read());
// @ts-expect-error: only a const pointer takes read()
gpu.launch(axpy, geometry, 4, 2, x.read(), y.read());
// @ts-expect-error: the wrong element type
gpu.launch(axpy, geometry, 4, 2, half.read(), y.write());
// @ts-expect-error: data in place of an access
gpu.launch(axpy, geometry, 4, 2, x, y.write());
// @ts-expect-error: a number in place of a bool
gpu.launch(mixed, geometry, 1, 1n, new Int32Array(2), null);
// @ts-expect-error: not a parameter type
await Kernel.compile({ name: 'k', source: '', params: ['float*'] });

const atHost = scheduler
  .on(ExecPlace.host())
  .run([x.read(), token.write()], async ([values, nothing], { signal }) => {
    is<Float32Array>()(values);
    is<undefined>()(nothing);
    is<AbortSignal>()(signal);
    return values.length;
  });
is<Promise<number>>()(atHost.done);

const atGpu = gpu.run([half.readWrite()], ([view], { stream }) => {
  is<DeviceView<'float16'>>()(view);
  return stream;
});
is<Promise<bigint>>()(atGpu.done);
gpu.run([], () => {});
// @ts-expect-error: a body at a GPU place is synchronous
gpu.run([], async () => {});
// @ts-expect-error: a task is not thenable
atGpu.then;

await using graph = await scheduler.record(() => {
  gpu.launch(axpy, geometry, 4, 2, x.read(), y.readWrite());
});
is<Promise<void>>()(graph.launch().done);
is<number>()(graph.toGraphology().getNodeAttribute('0', 'place').smCount);

const adopted = scheduler.adopt({ pointer: 256n, dtype: 'int32', shape: [4], stream: 1n, owner: graph });
is<Data<'int32'>>()(adopted);
using loan = await scheduler.lend(adopted.read(), { stream: 0n });
is<Data<'int32'>>()(scheduler.adopt(loan));
is<number>()(fast.state({ create: (place) => place.smCount, destroy: (value) => value.toFixed() }));
// @ts-expect-error: a token has no memory
scheduler.lend(token.read());
// @ts-expect-error: a stream is a bigint
scheduler.startAfter(0);

is<Promise<void>>()(gpu.run([x.read()], CBody.from(cApi.entry).with(new Int32Array(1))).done);
using model = await (await Python.open()).import('model.py');
const tensor = await model.call<PythonObject>('make', 1, { sizes: [2n, null] }, loan);
is<Data<'float32'>>()(await tensor.toData<'float32'>(scheduler));
is<PythonValue>()(await model.get('name'));
is<Promise<number>>()(
  gpu.run([x.read()], (await model.body<number>('f', { tensors: 'torch' })).with(tensor)).done,
);
// @ts-expect-error: a function cannot cross
model.call('f', () => {});
// @ts-expect-error: a handle is not a body
gpu.run([], model);

await using scope = scheduler.scope({ signal: AbortSignal.timeout(1), priority: 1 });
is<Data<'int8'>>()(scope.data(new Int8Array(1)));
is<Promise<number>>()(
  scope.on(ExecPlace.host(), { signal: AbortSignal.abort() }).run([], () => 1 as number).done,
);
const health = scheduler.health();
if (!health.ok) is<ExecPlaceError>()(health.error);
new Scheduler({
  allocator: { allocate: (bytes, place) => (place.device ? BigInt(bytes) : null), free() {} },
});
// @ts-expect-error: an address is a bigint
new Scheduler({ allocator: { allocate: () => 256, free() {} } });
// @ts-expect-error: internal
scope.runtime;

const either = scope.on([fast, bulk], { name: 'either' });
is<Promise<number>>()(either.run([x.read()], ([view], { place }) => view.byteLength + place.smCount).done);
scheduler.on(partition.places).launch(axpy, geometry, 4, 2, x.read(), y.readWrite());
await scheduler.ready(partition.places);
// @ts-expect-error: the choice is among GPU places
scheduler.on([fast, ExecPlace.host()]);

declare const frames: ReadableStream<Float32Array>;
declare const report: { when: Date; names: string[] };
interface Labelled {
  label: string;
  scores: Data<'float32'>;
}
is<Pipeline<Float32Array>>()(scheduler.pipeline(frames, (frame, scope) => scope.data(frame)));
is<Pipeline<void>>()(scheduler.pipeline([1], () => {}));
is<Pipeline<void>>()(scheduler.pipeline([1], async () => {}));
is<Pipeline<unknown>>()(scheduler.pipeline([1] as unknown[], (item) => item));
is<Pipeline<[Float32Array, BigInt64Array]>>()(scheduler.pipeline([1], () => [x, wide]));
is<Pipeline<[Float32Array, number]>>()(scheduler.pipeline([1], async (item) => [x, item]));
is<Pipeline<Float32Array | undefined>>()(scheduler.pipeline([1], (item) => (item ? x : undefined)));
is<Pipeline<typeof report>>()(scheduler.pipeline([1], () => report));
is<Pipeline<{ label: string; scores: Float32Array }>>()(
  scheduler.pipeline(['a'], (label): Labelled => ({ label, scores: x })),
);
is<Pipeline<{ index: number; parts: Uint16Array[]; length: number; head: Float32Array }>>()(
  scheduler.pipeline(frames, async (_frame, _scope, { index }) => ({
    index,
    parts: Array.of(half),
    length: atHost,
    head: x.get({ length: 1 }),
  })),
);
scheduler.pipeline(['a'], () => x, { depth: 2, onError: (_error, item) => is<string>()(item) });
await pipeline(
  createReadStream('in'),
  (chunks: AsyncIterable<Buffer>) => scheduler.pipeline(chunks, (chunk, scope) => scope.data(chunk)),
  createWriteStream('out'),
);
// @ts-expect-error: not a source
scheduler.pipeline(5, () => x);
// @ts-expect-error: a skip needs a handler
scheduler.pipeline([1], () => x, { onError: 'skip' });

const [tile] = x.tiles(2);
if (tile) is<Promise<Float32Array>>()(tile.get());
// @ts-expect-error: a tile owns nothing
tile?.close();
is<Promise<Float32Array>>()(x.reshape([2, 2]).rows(0, 1).get());
x.set(new Float32Array(1), { offset: 3 });
const halves = scheduler.data(Float32Array.of(1.5), { dtype: 'float16' });
is<'float16'>()(halves.dtype);
halves.set(Float64Array.of(2));
is<'int32'>()(scheduler.data(Buffer.alloc(4), { dtype: 'int32' }).dtype);
// @ts-expect-error: raw bytes need a dtype
scheduler.data(new ArrayBuffer(4));
scheduler.on(ExecPlace.host()).copy(x.rows(0, 1), x.rows(1, 2));
// @ts-expect-error: a copy converts nothing
scheduler.on(ExecPlace.host()).copy(x.rows(0, 1), halves);
const loopArguments = { x: x.read(), total: wide.reduce('sum'), a: 2, n: 3n, b: Float32Array.of(1) };
scheduler.grid([ExecPlace.device(0)], { shares: 'cyclic' }).parallelFor(x.shape, loopArguments, '');
// @ts-expect-error: data, and not an access to it
scheduler.on(ExecPlace.host()).parallelFor(4, { x }, '');
// @ts-expect-error: only a loop reduces
scheduler.on(ExecPlace.host()).run([x.reduce('min')], () => {});
// @ts-expect-error: the identity has the data's type
x.reduce({ combine: 'a * b', identity: 1n });
// @ts-expect-error: a while needs its cap
scheduler.record(() => {}, { while: x });

if (tile) is<Pipeline<Float32Array>>()(scheduler.pipeline([1], () => tile));
// @ts-expect-error: only data makes accesses
scheduler.on(ExecPlace.host()).run([{ dtype: 'float32', mode: 'read' }], () => {});

await using colocation = await scheduler.colocate(fast, { p99Ms: 3 });
is<'preemption' | 'priority' | 'split'>()(colocation.layout.kind);
scheduler
  .scope()
  .on(colocation.urgent, { name: 'request' })
  .run([], (_, { stream }) => is<bigint>()(stream));
// @ts-expect-error: the colocation sets the priority
scheduler.on(colocation.bulk, { priority: 1 });
// @ts-expect-error: the host cannot be shared so
scheduler.colocate(ExecPlace.host(), { p99Ms: 3 });

const single = scheduler.batcher({ input: { dtype: 'int32', shape: [8] }, maxBatch: 4 }, (batch) => {
  is<Data<'int32'>>()(batch);
  return x;
});
is<Promise<Float32Array>>()(single.run(new Int32Array(8), { signal: AbortSignal.abort() }));
// @ts-expect-error: the request has the input's type
single.run(new Float32Array(8));
await using named = scheduler.batcher(
  { input: { ids: { dtype: 'int64', shape: [] }, mask: { dtype: 'float16', shape: [8] } }, maxBatch: 4 },
  async ({ ids, mask }) => ({ ids, bits: mask.reshape([4, 8]) }),
);
is<Promise<{ ids: BigInt64Array; bits: Uint16Array }>>()(
  named.run({ ids: new BigInt64Array(1), mask: new Float32Array(8) }),
);
// @ts-expect-error: an input is missing
named.run({ ids: new BigInt64Array(1) });
// @ts-expect-error: the callback must return data
scheduler.batcher({ input: { dtype: 'int32', shape: [] }, maxBatch: 4 }, () => {});
// @ts-expect-error: the same, in an object
scheduler.batcher({ input: { dtype: 'int32', shape: [] }, maxBatch: 4 }, (batch) => ({ batch, count: 1 }));

// @ts-expect-error: not a code
'NO_SUCH_CODE' satisfies ExecPlaceError['code'];
// @ts-expect-error: internal
axpy.code;

// Both serve as callbacks, whatever those are given.
Promise.resolve('SIGTERM').then(scheduler.close.bind(scheduler));
Promise.resolve('/stats').then(scheduler.stats.bind(scheduler));

declare const job: JobModule<string>;
is<ItemCallback<string, unknown>>()(await job({ scheduler, place: fast }));
