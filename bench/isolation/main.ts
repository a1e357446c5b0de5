import { parseArgs } from 'node:util';
import { describeGpu, requireDevice } from '../harness/gpu.js';
import { buildPeer } from '../peers/build.js';
import { runAlone, runTogether, withSetting } from './ours.js';
import { runRaw, runRawAlone, timeRoundTrips } from './peers.js';
import { type PeerOutcomes, type Row, render } from './report.js';
import { idleOf, shrunk, TRIALS, type Trial, URGENT_SMS } from './trials.js';

const ARCH = 'sm_90';
const REQUESTS = 1000;
/** Back to back, so that V8 has compiled a request's way, as it has in a server. */
const WARM_UP_REQUESTS = 3000;
const ALONE_MS = 700;

const USAGE = `Usage: npm run bench:isolation -- [options]

Times urgent requests on ${URGENT_SMS} SMs, from their arrival, beside each kind of neighbour on the rest of an H100 or H200.
Raw green contexts and a high-priority stream run the same work. Every result is checked.

  --only LIST    trials to run (default: all), of ${TRIALS.map(({ name }) => name).join(',')};
                 each brings the idle trial that it is judged against
  --no-peers     run execplace alone; building the peers needs nvcc
  --build-only   build the peers into build/bench/ and stop; needs no GPU
  --check        verify execplace's results at small sizes, with no timings; works with EXECPLACE_DRIVER=simulator
  --help         print this

The exit status is 1 if a system fails or gives a wrong result. A missed target is only reported.`;

function parseTrials(list: string | undefined): readonly Trial[] {
  const names = list?.split(',');
  const unknown = names?.find((name) => !TRIALS.some((trial) => trial.name === name));
  if (unknown !== undefined) throw new Error(`There is no trial "${unknown}". --help lists them.`);
  const named = TRIALS.filter(({ name }) => names?.includes(name) ?? true);
  return TRIALS.filter((trial) => named.some((each) => trial === each || trial === idleOf(each)));
}

function reportFailure(error: unknown): undefined {
  console.error(`Error: ${error instanceof Error ? error.message : String(error)}`);
  process.exitCode = 1;
}

async function buildPeers() {
  return { raw: await buildPeer('isolation', ARCH), echo: await buildPeer('round-trip', ARCH) };
}

async function check(trials: readonly Trial[]): Promise<void> {
  await requireDevice({ timed: false });
  await withSetting(async (setting) => {
    for (const trial of trials) {
      await runTogether(setting, shrunk(trial), 10, 1);
      console.log(`ok ${trial.name}`);
    }
  });
}

async function time(trials: readonly Trial[], hasPeers: boolean): Promise<void> {
  await requireDevice({ timed: true });
  // A peer that fails loses only its own figures.
  const peers = hasPeers ? await buildPeers().catch(reportFailure) : undefined;
  const runPeers = async (trial: Trial): Promise<PeerOutcomes> => ({
    green: peers && (await runRaw(peers.raw, trial, URGENT_SMS, REQUESTS).catch(reportFailure)),
    priority: peers && (await runRaw(peers.raw, trial, 0, REQUESTS).catch(reportFailure)),
  });
  await withSetting(async (setting) => {
    const rows: Row[] = [];
    for (const trial of trials) {
      console.error(`[${process.uptime().toFixed(0)} s] Running ${trial.name}`);
      const { neighbour, leastPeerShares, fewStreams } = trial;
      rows.push({
        trial,
        alone: neighbour && (await runAlone(setting, neighbour, ALONE_MS)),
        ours: await runTogether(setting, trial, REQUESTS, WARM_UP_REQUESTS),
        ...(await runPeers(trial)),
        greenAlone:
          peers &&
          neighbour &&
          leastPeerShares &&
          (await runRawAlone(peers.raw, neighbour, ALONE_MS).catch(reportFailure)),
        onFewStreams:
          neighbour && fewStreams
            ? await runPeers({ ...trial, neighbour: { ...neighbour, streams: fewStreams } })
            : undefined,
      });
    }
    const roundTrips =
      peers && (await timeRoundTrips(peers.echo, setting.arrivals, REQUESTS).catch(reportFailure));
    console.log(`${describeGpu()}; Node.js ${process.versions.node}.\n\n${render(rows, roundTrips)}`);
  });
}

try {
  const flag = { type: 'boolean' } as const;
  const { values } = parseArgs({
    options: { only: { type: 'string' }, 'no-peers': flag, 'build-only': flag, check: flag, help: flag },
  });
  if (values.help) console.log(USAGE);
  else if (values['build-only']) await buildPeers();
  else if (values.check) await check(parseTrials(values.only));
  else await time(parseTrials(values.only), !values['no-peers']);
} catch (error) {
  reportFailure(error);
}
