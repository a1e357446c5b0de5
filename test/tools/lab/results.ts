// Invented sweep results, for tests of the verdict, the report and the command.

/** A trial in which `late` of 1,000 requests take `p99Ms`, and the others half of that. */
export function trialOf(arrangement, sms, p99Ms, { late = 11, ...urgent } = {}) {
  const isSplit = arrangement === 'partition';
  const bulkSms = isSplit ? 132 - sms : 132;
  const latenciesMs = Array.from({ length: 1000 }, (_, index) => (index < late ? p99Ms : p99Ms / 2));
  const span = (role, name) => ({
    place: isSplit ? role : 'device',
    stream: 0,
    kind: 'task',
    name,
    startMs: 0,
    endMs: 1,
  });
  return {
    arrangement,
    urgent: {
      sms,
      overloaded: false,
      p50Ms: p99Ms / 2,
      p99Ms,
      maxMs: p99Ms,
      eventLoopP99Ms: 0,
      latenciesMs,
      ...urgent,
    },
    bulk: { sms: bulkSms, perSecond: bulkSms },
    tasks: [
      { role: 'urgent', name: 'search', ms: 8 / sms },
      { role: 'bulk', name: 'stretch', ms: 132 / bulkSms },
    ],
    timeline: {
      requests: [{ startMs: 0, endMs: 2 }],
      spans: [span('urgent', 'search'), span('bulk', 'stretch')],
    },
  };
}

export const split = (sms, p99Ms, urgent = {}) => trialOf('partition', sms, p99Ms, urgent);

export function resultOf(p99Ms = 1, splits = [split(8, 2), split(16, 0.8), split(32, 0.4)]) {
  return {
    format: 'execplace-sweep',
    version: 1,
    name: 'invented.mjs',
    startedAt: '2020-01-01T00:00:00.000Z',
    simulated: false,
    device: { name: 'Invented GPU', sms: 132, driver: '13.0' },
    settings: { sms: splits.map(({ urgent }) => urgent.sms), rate: 500, requests: 1000, p99Ms },
    complete: true,
    recommendedSms: null,
    trials: [trialOf('shared', 132, 9), trialOf('priority', 132, 3), ...splits],
  };
}

export function preemptionOf(p99Ms, perSecond, { longestUncuttable = null, ...urgent } = {}) {
  const trial = trialOf('preemption', 132, p99Ms, urgent);
  return { ...trial, bulk: { sms: 132, perSecond }, preemptions: 900, longestUncuttable };
}

export function withPreemption(result, preemption) {
  return {
    ...result,
    settings: { ...result.settings, preemption: true },
    preemption,
    recommendsPreemption: false,
  };
}

/** The results as one sweep, at 500 requests a second and then at 1,000, 1,500 and so on. */
export function ofRates(first, ...others) {
  const otherRates = others.map(({ recommendedSms, trials, preemption, recommendsPreemption }, index) => ({
    rate: 1000 + 500 * index,
    recommendedSms,
    trials,
    ...(preemption && { preemption, recommendsPreemption }),
  }));
  return {
    ...first,
    settings: { ...first.settings, otherRates: otherRates.map(({ rate }) => rate) },
    otherRates,
  };
}
