// The parts of the workload. Each has data of its own and ends at its first error, so those after a failure still run.
// `check` takes a value or a promise of one, and notes an error or a wrong value without throwing.
import { DataPlace } from 'execplace';
import { startTrace } from '../../../src/tools/trace/index.js';
import { cu } from '../driver.js';
import { counter, host, one, read, stepped } from '../fixtures.js';

export const MEMORY_LIMIT = 256 << 10;
const CHUNK_WORDS = MEMORY_LIMIT / 16;

/** A word with the value that it must have at this point of the program. */
function tracked({ step }, data, value) {
  return {
    data,
    value,
    step(executor, salt, input = undefined, at = undefined) {
      executor.launch(step, one, data.readWrite(at), true, input?.data.read() ?? null, salt);
      this.value = stepped(this.value, input?.value ?? 0, salt);
    },
  };
}

const word = (stage, value, owner = stage.scheduler) =>
  tracked(stage, owner.data(Int32Array.of(value)), value);
const adopt = (stage, pointer, value, options) =>
  tracked(stage, stage.scheduler.adopt({ pointer, dtype: 'int32', shape: [1], ...options }), value);
const verify = ({ check }, { data, value }) => check(read(data), value);

async function acrossPlaces(stage) {
  const { scheduler, places } = stage;
  const [x, y] = [word(stage, 3), tracked(stage, counter(scheduler, { fill: 7 }), 7)];
  const checks = places.map((place, index) => {
    x.step(scheduler.on(place, { preemptible: index === 0 }), index, y);
    y.step(scheduler.on(place, { priority: 1 }), index, x);
    return verify(stage, x);
  });
  scheduler.on(host).run([y.data.readWrite()], ([view]) => view[0]++);
  y.value++;
  y.step(scheduler.on(places[0]), 1, x, DataPlace.host());
  x.step(scheduler.on(places[0]), 2, y, DataPlace.managed());
  await Promise.all([...checks, verify(stage, x), verify(stage, y)]);
  y.data.set(Int32Array.of(11));
  y.value = 11;
  y.step(scheduler.on(places[0]), 3);
  await verify(stage, y);
}

function copyInBody(executor, to, from) {
  executor.run([to.data.write(), from.data.read()], ([target, source], { stream }) => {
    cu.copyAsync(target.pointer, source.pointer, 4, stream);
  });
  to.value = from.value;
}

async function bodies(stage) {
  const { scheduler, places } = stage;
  const [x, y] = [word(stage, 1), word(stage, 2)];
  for (const place of places) {
    x.step(scheduler.on(place), 5, y);
    copyInBody(scheduler.on(place), y, x);
  }
  await verify(stage, y);
}

async function recording(stage) {
  const { scheduler, places } = stage;
  const [x, y] = [word(stage, 4), word(stage, 0)];
  const graph = await scheduler.record(() => {
    const constant = word(stage, 9);
    x.step(scheduler.on(places[0]), 1, constant);
    x.step(scheduler.on(places[1]), 2);
    copyInBody(scheduler.on(places[0]), y, x);
    constant.data.close();
  });
  try {
    graph.launch();
    const first = verify(stage, y);
    graph.launch();
    await Promise.all([first, stage.check(read(y.data), stepped(stepped(y.value, 9, 1), 0, 2))]);
  } finally {
    await graph.close();
  }
}

async function loopOnTheDevice(stage) {
  const { scheduler, places } = stage;
  const x = word(stage, 4);
  const graph = await scheduler.record(() => x.step(scheduler.on(places[0]), 1), { times: 2 });
  try {
    graph.launch();
    await stage.check(read(x.data), stepped(x.value, 0, 1));
  } finally {
    await graph.close();
  }
}

/** Tiles of 1 and 2 bytes are filled by calls of their own. */
async function tiles({ scheduler, places, check }) {
  const bytes = scheduler.data({ dtype: 'uint8', shape: [3], fill: 5 });
  const total = scheduler.data({ dtype: 'int32', shape: [] });
  bytes.tiles([2, 1]);
  scheduler
    .grid(places.slice(0, 2))
    .parallelFor(3, { bytes: bytes.read(), total: total.reduce('sum') }, 'total += bytes[i];');
  await check(read(total), 15);
}

/** A graph is built in its own time, and never if the failure strikes there. Hence the bound on the rounds. */
async function replay(stage) {
  const { scheduler, places } = stage;
  const x = word(stage, 6);
  const before = scheduler.stats().replayedTasks;
  const roundTasks = 16;
  for (let round = 0; round < 40 && scheduler.stats().replayedTasks < before + 2 * roundTasks; round++) {
    for (let i = 0; i < roundTasks; i++) x.step(scheduler.on(places[1]), i === 0 ? round : i);
    await verify(stage, x);
  }
}

async function eviction(stage) {
  const { scheduler, places } = stage;
  const chunks = Array.from({ length: 6 }, (_, index) =>
    tracked(stage, scheduler.data(new Int32Array(CHUNK_WORDS).fill(index)), index),
  );
  for (const place of places.slice(0, 2)) {
    for (const chunk of chunks) chunk.step(scheduler.on(place), 1);
  }
  await Promise.all(
    chunks.map(({ data, value }, index) =>
      stage.check(
        data.get().then((words) => [words[0], words.subarray(1).every((each) => each === index)]),
        [value, true],
      ),
    ),
  );
  for (const { data } of chunks) data.close();
}

async function adoption(stage) {
  const { scheduler, places, neighbour } = stage;
  const { stream, words } = neighbour;
  neighbour.put(words.adopted, 21);
  const x = adopt(stage, words.adopted, 21, { stream });
  x.step(scheduler.on(places[0]), 1);
  scheduler.on(host).run([x.data.readWrite()], ([view]) => view[0]++);
  x.data.close();
  await scheduler.wait();
  await stage.check(neighbour.read(words.adopted), x.value + 1);
}

async function foreignStreams(stage) {
  const { scheduler, places, neighbour } = stage;
  const { stream, words } = neighbour;
  neighbour.put(words.awaited, 22);
  scheduler.startAfter(stream);
  const x = adopt(stage, words.awaited, 22);
  x.step(scheduler.on(places[1]), 1);
  x.data.close();
  await scheduler.finishInto(stream);
  const found = neighbour.read(words.awaited);
  // finishInto does not wait for the lanes, so a call that fails there is reported only now.
  await scheduler.wait();
  await stage.check(found, x.value);
}

async function loan(stage) {
  const { scheduler, places, neighbour } = stage;
  const { stream, words } = neighbour;
  const x = word(stage, 8);
  x.step(scheduler.on(places[0]), 1);
  const lent = await scheduler.lend(x.data.readWrite(), { stream });
  neighbour.copy(words.copied, lent.pointer);
  neighbour.put(lent.pointer, 23);
  lent.close();
  const seen = x.value;
  x.value = 23;
  x.step(scheduler.on(places[1]), 2);
  await Promise.all([verify(stage, x), stage.check(neighbour.read(words.copied), seen)]);
}

async function scopes(stage) {
  const { scheduler, places, check } = stage;
  const request = async (place, signal) => {
    const scope = scheduler.scope({ signal });
    try {
      const x = word(stage, 5, scope);
      x.step(scope.on(place), 1);
      const { done } = scope.on(host).run([x.data.read()], ([view]) => view[0]);
      if (!signal) return await check(done, x.value);
      await check(
        done.catch(({ code }) => code),
        'ABORTED',
      );
    } finally {
      await check(scope.close(), undefined);
    }
  };
  await Promise.all([request(places[0]), request(places[1]), request(places[0], AbortSignal.abort())]);
}

async function trim(stage) {
  const x = word(stage, 2);
  x.step(stage.scheduler.on(stage.places[0]), 1);
  await stage.scheduler.trim();
  await verify(stage, x);
}

/** A failed timing call may lose a span, but never a result. */
async function tracing(stage) {
  const { scheduler, places, check } = stage;
  const x = word(stage, 3);
  const running = startTrace(scheduler);
  for (const place of places) x.step(scheduler.on(place), 1);
  const { spans } = await running.stop();
  await check(
    spans.every(({ startMs, endMs }) => startMs >= 0 && endMs >= startMs),
    true,
  );
  await verify(stage, x);
}

export const ACTS = [
  acrossPlaces,
  bodies,
  recording,
  loopOnTheDevice,
  tiles,
  replay,
  eviction,
  adoption,
  foreignStreams,
  loan,
  scopes,
  tracing,
  trim,
];
