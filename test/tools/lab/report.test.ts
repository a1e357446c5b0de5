import { report } from 'execplace/lab';
import { expect, test } from 'vitest';
import { expectThrow } from '../../support/fixtures.js';
import { ofRates, preemptionOf, resultOf, split, withPreemption } from './results.js';

const textOf = (page) =>
  page
    .replace(/<style>.*<\/style>/s, '')
    .replace(/<[^>]*>/g, ' ')
    .replace(/\s+/g, ' ');
const countIn = (page, part) => page.split(part).length - 1;

test('it has the recommendation first, and then the three views', () => {
  const page = report(resultOf());
  expect(textOf(page)).toMatch(
    /Give the urgent work 16 SMs.*Latency against throughput.*16 \+ 116 SMs 400 µs 800 µs 800 µs 116 88% recommended.*How each task scales.*search urgent · 16.5× as fast.*A timeline for each place.*Urgent, 16 SMs.*Bulk, 116 SMs.*Whole device/,
  );
  expect([countIn(page, '<figure>'), countIn(page, '<details')]).toEqual([2, 5]);
  expect(page).not.toMatch(/simulat/i);
});

const preempted = withPreemption(
  resultOf(),
  preemptionOf(0.6, 125, { longestUncuttable: { name: 'stretch', ms: 1 } }),
);

test('preemption is in the verdict, the cards, the plot, the table and the timelines', () => {
  const page = report(preempted);
  expect(textOf(page)).toMatch(
    /Make the bulk work preemptible.*cannot cut.*Preemption 600 µs p99, at 95% bulk.*88% meets.*Preemption 300 µs 600 µs 600 µs 125 95% recommended.*A timeline for each place.*?Preemption p99 600 µs, recommended.*No partition/,
  );
  expect(page).toMatch(/<g class="preemption">(?:(?!<\/g>).)*class="halo"/s);
  expect(page).not.toContain('class="sms"');
});

/** The centre of each label of the wide plot, which is at least 420 by 290 pixels. */
function labelsOf(page) {
  const [layer] = page.match(/<g class="wide">.*?<\/g>/s);
  return [...layer.matchAll(/x="(.*?)%" y="(.*?)%"\s+dx="(.*?)" dy="(.*?)".*?>(.*?)</g)].map(
    ([, x, y, dx, dy, text]) => ({ text, x: 4.2 * x + Number(dx), y: 2.9 * y + Number(dy) }),
  );
}

test.each([
  ['the leftmost point is just under the target', resultOf(1, [split(8, 2), split(64, 0.9)]), '64 SMs'],
  [
    'preemption lies between a split and the priority',
    withPreemption(resultOf(1, [split(8, 3), split(16, 2.3), split(64, 0.5)]), preemptionOf(3, 127)),
    'Preemption',
  ],
])('the plot has its labels, and none covers another, when %s', (_, result, needed) => {
  const labels = labelsOf(report(result));
  expect(labels.map(({ text }) => text)).toEqual(expect.arrayContaining([needed, 'Target 1 ms']));
  const touch = (a, b) =>
    Math.abs(a.y - b.y) < 12 && Math.abs(a.x - b.x) < 3.5 * (a.text.length + b.text.length);
  expect(labels.filter((a) => labels.some((b) => a !== b && touch(a, b)))).toEqual([]);
});

test('several rates get an overview, and then their own sections', () => {
  const text = textOf(report(ofRates(preempted, withPreemption(resultOf(), preemptionOf(2, 90)))));
  expect(text).toMatch(
    /For all rates: give the urgent work 16 SMs.*500 requests a second Preemption 600 µs 95% 1,000 requests a second 16 \+ 116 SMs 800 µs 88% At 500 requests a second Make the.*At 1,000 requests a second Give the/,
  );
  expect(['Latency against', 'How each task scales'].map((title) => countIn(text, title))).toEqual([2, 1]);
});

test('it loads nothing and runs nothing', () => {
  const page = report(resultOf());
  expect(page).not.toMatch(/<script|<link|<img|\b(src|href)=|url\(|@import|https?:/);
  expect(page).toContain("default-src 'none'");
});

test.each([resultOf(), ofRates(preempted, preempted)])('names stay text: %#', (result) => {
  const hostile = `"'></title></svg><script>alert(1)</script>&amp;\u202e\x1b`;
  const names = /"(search|stretch|invented.mjs|Invented GPU|13.0|2020[^"]*)"/g;
  const page = report(JSON.parse(JSON.stringify(result).replace(names, () => JSON.stringify(hostile))));
  const tagsOf = (source) => source.match(/<\/?\w+/g);
  expect(tagsOf(page)).toEqual(tagsOf(report(result)));
  expect(page).toContain('&#34;&#39;&#62;&#60;/title&#62;');
  expect(page).toContain('&#38;amp;\\u202e\\u001b');
});

test('a simulated result says so in its title, at its top and over each view', () => {
  const text = textOf(report({ ...resultOf(), simulated: true }));
  expect(text).toMatch(/simulated execplace sweep.*Its times are not a GPU.*Simulated: Give/);
  expect(countIn(text, '(simulated)')).toBe(3);
});

test('another target gives another recommendation, whatever is stored', () => {
  expect(report({ ...resultOf(), recommendedSms: 8 }, { p99Ms: 0.5 })).toContain(
    'Give the urgent work 32 SMs',
  );
});

const idle = {
  ...split(8, 0),
  bulk: { sms: 124, perSecond: 0 },
  tasks: [],
  timeline: { requests: [], spans: [] },
};
test.each([
  ['one split', resultOf(1, [split(16, 1)])],
  [
    'fifteen splits',
    resultOf(
      1,
      Array.from({ length: 15 }, (_, at) => split(8 * at + 8, 9 / (at + 1))),
    ),
  ],
  ['no split yet', { ...resultOf(), complete: false, trials: resultOf().trials.slice(0, 1) }],
  ['no target', resultOf(null)],
  ['a far target', resultOf(1e300)],
  ['nothing but zeros', { ...resultOf(), trials: [idle] }],
])('with %s, every trial is drawn within the plot', (_, result) => {
  const page = report(result);
  expect(page).not.toMatch(/NaN|Infinity|undefined|null|="-[\d.]+%"/);
  const points = [...page.matchAll(/class="point" cx="([\d.]+)%" cy="([\d.]+)%"/g)];
  expect(points).toHaveLength(result.trials.length);
  expect(Math.max(...points.flatMap(([, x, y]) => [x, y]))).toBeLessThanOrEqual(100);
});

test('fields of a later release are ignored, and a later version is refused', () => {
  expect(report({ ...resultOf(), power: [1] })).toBe(report(resultOf()));
  expectThrow(() => report({ ...resultOf(), version: 2 }), 'UNSUPPORTED', /version 2.*Update execplace/);
});

test.each([
  [null, /format 'execplace-sweep', but got null/],
  [{ name: 'a package' }, /format 'execplace-sweep'/],
  [{ ...resultOf(), simulated: undefined }, /result.simulated must be true or false/],
  [{ ...resultOf(), trials: [] }, /at least one trial/],
  [resultOf(1, [split(8, 1, { p99Ms: '1' })]), /result.trials\[2\].urgent.p99Ms must be a number.* '1'/],
  [resultOf(1, [{ ...split(8, 1), arrangement: 'x' }]), /trials\[2\].arrangement must be 'shared' or/],
  [resultOf(1, [{ ...split(8, 1), arrangement: 'preemption' }]), /trials\[2\].arrangement must be/],
  [{ ...preempted, preemption: split(8, 1) }, /result.preemption.arrangement must be 'preemption'/],
  [ofRates(preempted, { ...preempted, trials: [] }), /result.otherRates\[0\].trials must be at least one/],
  [{ ...resultOf(), otherRates: Array(16) }, /at most 16 rates/],
  [{ ...resultOf(), version: 0 }, /result.version must be 1, but got 0/],
  [{ ...resultOf(), device: null }, /result.device must be an object, but got null/],
  [{ ...resultOf(), device: { name: '' } }, /result.device.sms must be an integer .* got undefined/],
  [{ ...resultOf(), recommendedSms: 2 ** 53 }, /result.recommendedSms must be an integer of at least 1/],
  [resultOf(0), /result.settings.p99Ms must be a number above 0, but got 0/],
  [resultOf(Infinity), /result.settings.p99Ms must be a number above 0, but got Infinity/],
  [resultOf(1, [split(8, 1, { latenciesMs: [1, -1] })]), /urgent.latenciesMs\[1\] must be a number .* -1/],
])('a damaged result is refused, with the field: %#', (stored, message) => {
  expectThrow(() => report(stored), 'INVALID_ARGUMENT', message);
});
