// How places, data and loops are told apart in errors, traces and reports.
import { DataPlace, ExecPlace } from 'execplace';
import { report, startTrace, sweep } from 'execplace/lab';
import { describe, expect, test } from 'vitest';
import { cu, foreignContext, foreignGreenContext } from './support/driver.js';
import { counter, expectRejection, expectThrow, host, newScheduler, split } from './support/fixtures.js';

const device = ExecPlace.device(0);
const ODD = 'a"b\\N</script>\n&lt;';

const placeTitles = (trace) =>
  JSON.parse(trace.toPerfetto())
    .traceEvents.filter(({ name }) => name === 'process_name')
    .map(({ args }) => args.name);

describe('places', () => {
  test('equal ones are numbered', async () => {
    const [first, second] = await split([16, 16, 'rest']);
    expect([`${first}`, `${second}`]).toEqual([
      'the green context of 16 SMs on device 0',
      'the green context of 16 SMs on device 0 (2)',
    ]);
  });

  test('a trace tells a closed one from its successor', async () => {
    const scheduler = newScheduler();
    const tracing = startTrace(scheduler);
    for (const _ of [1, 2]) {
      await using partition = await device.split([16, 16]);
      for (const place of partition.places) await scheduler.on(place).run([], () => {}).done;
    }
    const trace = await tracing.stop();
    expect(new Set(placeTitles(trace)).size).toBe(4);
    expect(new Set(trace.toDot().match(/ at .*?\\n/g)).size).toBe(4);
  });

  test('their names show in errors and traces, as text', async () => {
    const partition = await device.split([8, 16], { names: ['urgent', ODD] });
    const scheduler = newScheduler();
    const tracing = startTrace(scheduler);
    for (const place of partition.places) await scheduler.on(place).run([], () => {}).done;
    const trace = await tracing.stop();
    await partition.close();

    expect(placeTitles(trace)).toEqual([
      'urgent (the green context of 8 SMs on device 0)',
      `${ODD} (the green context of 16 SMs on device 0)`,
    ]);
    expect(trace.toPerfetto()).not.toContain('<');
    expect(trace.toDot()).toContain('#2 at a\\"b\\\\N</script>␊&amp;lt; (the green');
    expectThrow(() => scheduler.on(partition.places[0]), 'CLOSED', /^Cannot use 'urgent' \(the green/);
  });

  test('a borrow names a place that has no name, until the last release', async () => {
    const [context, green] = [foreignContext(), foreignGreenContext(8)];
    const places = [
      ExecPlace.fromContext(context, { name: 'torch' }),
      ExecPlace.fromContext(context, { name: 'later' }),
      ExecPlace.fromGreenContext(green, { name: 'cupy' }),
      ExecPlace.fromContext(device.context, { name: 'whole' }),
    ];
    expect(places.map((place) => `${place}`.split(' ')[0])).toEqual([
      "'torch'",
      "'torch'",
      "'cupy'",
      "'whole'",
    ]);
    for (const place of places) await place.release();
    expect(`${device}`).toBe('device 0');
    cu.destroyContext(context);
    cu.destroyGreen(green);
  });

  test('bad names are refused before anything is split or borrowed', async () => {
    for (const names of ['ab', ['a'], ['a', 'b', 'c'], ['a', 1], Array(2 ** 28)])
      await expectRejection(
        device.split([8, 'rest'], { names }),
        'INVALID_ARGUMENT',
        /^names(\[1\])? must be/,
      );
    expectThrow(() => ExecPlace.fromContext(device.context, { name: 1 }), 'INVALID_ARGUMENT', /name must be/);
    await expectRejection(device.release(), 'INVALID_ARGUMENT', /not borrowed/);
    await split([8, 'rest']);
  });
});

describe('data', () => {
  test('every kind shows its name beside its number', async () => {
    const scheduler = newScheduler();
    expectThrow(() => counter(scheduler, { name: 1 }), 'INVALID_ARGUMENT', /name must be a string/);
    const weights = scheduler.data(new Float32Array(4), { name: 'weights' });
    const scores = scheduler.scope().data({ dtype: 'int32', shape: [2], name: 'scores' });
    const lender = newScheduler();
    using loan = await lender.lend(counter(lender).read(DataPlace.host()));
    using adopted = scheduler.adopt({ pointer: loan.pointer, dtype: 'int32', shape: [1], name: 'theirs' });
    expect([weights, weights.tiles(2)[1], adopted, scheduler.token({ name: 'a\nb' })].map(String)).toEqual([
      "data #1 'weights' (float32[4])",
      "rows [2, 4) of data #1 'weights' (float32[4])",
      "data #3 'theirs' (int32[1])",
      "token #4 'a\\nb'",
    ]);
    await expectRejection(scores.get(), 'UNINITIALIZED_DATA', /data #2 'scores'/);
  });

  test("a trace's copies have it", async () => {
    const scheduler = newScheduler();
    const tracing = startTrace(scheduler);
    scheduler.on(device).run([scheduler.data(new Int32Array(1), { name: 'input' }).read()], () => {});
    expect((await tracing.stop()).spans[0].name).toBe("upload of data #1 'input' (int32[1])");
  });
});

describe('loops', () => {
  test('one loop has one name, and loops that begin alike have different ones', async () => {
    const scheduler = newScheduler();
    const [x, y] = ['int32', 'float32'].map((dtype) => counter(scheduler, { dtype, shape: [8] }));
    const start = `/* ${'alike '.repeat(20)} */\n`;
    const namesOf = async (place, count, data, body) => {
      const tracing = startTrace(scheduler);
      scheduler.on(place).parallelFor(count, { x: data.readWrite() }, start + body);
      return (await tracing.stop()).spans.filter(({ kind }) => kind === 'task').map(({ name }) => name);
    };
    const [name] = await namesOf(device, 8, x, 'x[i] += 1;');
    expect(name).toMatch(/^parallelFor [0-9a-f]{6}: \/\* alike .*…$/);
    expect(await namesOf(host, 4, x, 'x[i] += 1;')).toEqual([name]);
    expect(await namesOf(device, 8, x, 'x[i] += 2;')).not.toEqual([name]);
    expect(await namesOf(device, 8, y, 'x[i] += 1;')).not.toEqual([name]);
  });

  test("a sweep's report has a plot for each, which includes the end of its reductions", async () => {
    const workload = {
      urgent() {},
      bulk(scope, place) {
        for (const body of ['sum += i < 1;', 'sum += 2;'])
          scope.on(place).parallelFor(5000, { sum: counter(scope).reduce('sum') }, body);
      },
    };
    const result = await sweep(workload, { sms: [8], rate: 5000, requests: 300 });
    const plots = report(result).match(/<figcaption>.*?<\/b>/g);
    expect(plots.map((plot) => /: ([^>]*)<\/b>/.exec(plot)[1]).sort()).toEqual([
      'sum += 2;',
      'sum += i &#60; 1;',
    ]);
  });
});
