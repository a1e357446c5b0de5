// The work of every trial. The raw peer gets these fields as its arguments.

interface Geometry {
  readonly blocks: number;
  readonly threads: number;
  /** For which each block of `spin` keeps its place. */
  readonly nanoseconds: number;
}

export interface Request extends Geometry {
  /** `copies` uploads `bytes`, runs the kernel and downloads `replyBytes`. `sweep` copies within `bytes` on the device. */
  readonly kind: 'kernel' | 'copies' | 'sweep';
  readonly bytes: number;
  readonly replyBytes: number;
}

export interface Neighbour extends Geometry {
  readonly kind: 'chains' | 'transfers' | 'churn' | 'sweeps';
  readonly chains: number;
  /** Among which the raw peer deals the chains. execplace chooses its own. */
  readonly streams: number;
  /** Of a transfer, of a sweep's buffer, or of the largest allocation. */
  readonly bytes: number;
  /** Two rounds are in flight, unless it is fed through `ready()`. The raw peer always goes by rounds. */
  readonly roundTasks: number;
  readonly isFed: boolean;
  /** The raw peer then launches each round as a graph. */
  readonly isReplayed: boolean;
}

export interface Trial {
  readonly name: string;
  readonly label: string;
  readonly request: Request;
  readonly neighbour?: Neighbour;
  /** How many times its idle p99 the request may take. Undefined where no scheduler can promise any. */
  readonly mostSlowdown?: number;
  /** The neighbour's least rates, as shares of the raw peer's. Without them, it is held against its own rate alone. */
  readonly leastPeerShares?: { readonly alone: number; readonly beside: number };
  /** The raw peers run again, with the chains on this many streams, which is about as many as execplace uses. */
  readonly fewStreams?: number;
}

export interface Outcome {
  /** For each request, from its arrival. */
  readonly seconds: readonly number[];
  /** The neighbour's, or 0. */
  readonly tasksPerSecond: number;
}

export const URGENT_SMS = 16;
export const MEAN_GAP_MICROSECONDS = 2000;

const MIB = 2 ** 20;
const TINY = { blocks: 1, threads: 32, nanoseconds: 0 };

const kernel: Request = { ...TINY, kind: 'kernel', nanoseconds: 10_000, bytes: 4, replyBytes: 0 };
const copies: Request = { ...kernel, kind: 'copies', bytes: MIB / 4, replyBytes: 4096 };
const sweep: Request = { ...kernel, kind: 'sweep', blocks: 128, threads: 256, bytes: 64 * MIB };

function neighbour(fields: Partial<Neighbour>): Neighbour {
  return {
    ...TINY,
    kind: 'chains',
    chains: 1,
    streams: fields.chains ?? 1,
    bytes: 4,
    roundTasks: 1,
    isFed: false,
    isReplayed: false,
    ...fields,
  };
}

/** Two waves of blocks, each of which fills 116 SMs. */
const long = (nanoseconds: number) =>
  neighbour({ blocks: 4 * 116, threads: 1024, nanoseconds, roundTasks: 2 });

const beside = (name: string, label: string, work: Neighbour): Trial => ({
  name,
  label,
  request: kernel,
  neighbour: work,
  mostSlowdown: 2,
});

export const TRIALS: readonly Trial[] = [
  { name: 'idle', label: 'idle', request: kernel },
  beside('a1', '(a) long kernels, blocks of 1 ms', long(1e6)),
  beside('a10', '(a) long kernels, blocks of 10 ms', long(1e7)),
  {
    ...beside(
      'b',
      '(b) 64 independent chains',
      neighbour({
        chains: 64,
        blocks: 58,
        threads: 1024,
        nanoseconds: 100_000,
        roundTasks: 256,
        isFed: true,
      }),
    ),
    fewStreams: 4,
  },
  { name: 'idle-copies', label: 'idle, a request with copies', request: copies },
  {
    ...beside(
      'c',
      '(c) 256 MiB transfers both ways',
      neighbour({ kind: 'transfers', bytes: 256 * MIB, roundTasks: 4 }),
    ),
    request: copies,
    mostSlowdown: 3,
  },
  beside(
    'd',
    '(d) allocation churn',
    neighbour({ kind: 'churn', bytes: 64 * MIB, nanoseconds: 50_000, roundTasks: 64, isFed: true }),
  ),
  beside(
    'e',
    '(e) a backlog fed through `ready()`',
    neighbour({ chains: 4, nanoseconds: 20_000, roundTasks: 1024, isFed: true }),
  ),
  {
    ...beside(
      'f',
      '(f) replayed wide graphs',
      neighbour({ chains: 256, nanoseconds: 20_000, roundTasks: 1024, isFed: true, isReplayed: true }),
    ),
    leastPeerShares: { alone: 0.8, beside: 0.4 },
  },
  { name: 'idle-sweep', label: 'idle, a request that copies 32 MiB', request: sweep },
  {
    name: 'bandwidth',
    label: 'a neighbour that saturates memory',
    request: sweep,
    neighbour: neighbour({ kind: 'sweeps', blocks: 8 * 116, threads: 256, bytes: 2048 * MIB }),
  },
];

/** The trial that has the same request, and no neighbour. */
export const idleOf = ({ request }: Trial): Trial | undefined =>
  TRIALS.find((trial) => !trial.neighbour && trial.request === request);

/** Small enough for the simulator. */
export function shrunk({ request, neighbour: work, ...rest }: Trial): Trial {
  const shrink = <Work extends Request | Neighbour>(full: Work): Work => ({
    ...full,
    ...TINY,
    bytes: Math.min(full.bytes, 16_384),
  });
  return { ...rest, request: shrink(request), ...(work && { neighbour: shrink(work) }) };
}
