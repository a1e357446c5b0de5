import { CONTENDERS, type Contender } from '../harness/contenders.js';
import type { Batch, Case, Work } from '../harness/protocol.js';
import type { Sizes } from '../harness/sizes.js';
import type { Figures } from '../report/figures.js';
import type { Target } from '../report/targets.js';

/** One question: the work that answers it, its table, and the targets that the answer must meet. */
export interface Section {
  /** Whether its figures mean something on the simulator too. */
  readonly needsNoGpu?: boolean;
  /** Why it cannot run here, if that is so. */
  obstacle?(isSimulated: boolean): string | undefined;
  plan(sizes: Sizes): Batch[];
  render(figures: Figures, sizes: Sizes): string;
  targets?(figures: Figures, sizes: Sizes): Target[];
}

export function caseOf(name: string, work: Work, warmUpRounds: number, timedRounds: number): Case {
  return { name, work, warmUpRounds, rounds: warmUpRounds + timedRounds };
}

/** One process, in which contenders of one system all run a case before the next case starts. */
export function together(contenders: readonly [Contender, ...Contender[]], cases: readonly Case[]): Batch {
  return {
    program: CONTENDERS[contenders[0]].program,
    jobs: cases.flatMap((each) => contenders.map((contender) => ({ contender, ...each }))),
  };
}

/** `together`, but all the jobs take turns, round by round. */
export function inTurns(contenders: readonly [Contender, ...Contender[]], cases: readonly Case[]): Batch {
  return together(
    contenders,
    cases.map((each) => ({ ...each, group: 'all' })),
  );
}

/** A process for each contender. */
export function apart(contenders: readonly Contender[], cases: readonly Case[]): Batch[] {
  return contenders.map((contender) => together([contender], cases));
}

/** A shared machine has slow spells that outlast a process. In several passes, they meet all contenders alike. */
export function inPasses(batches: readonly Batch[], passes: number): Batch[] {
  return Array.from({ length: passes }, () => batches).flat();
}
