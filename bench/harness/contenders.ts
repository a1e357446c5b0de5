import { buildPeer } from '../peers/build.js';
import { scriptPath } from './paths.js';
import type { Command } from './program.js';
import type { Section } from './protocol.js';

export const SYSTEMS = ['ours', 'cudastf', 'driver'] as const;
export type System = (typeof SYSTEMS)[number];

/** The empty round trip is no system of its own: it completes the driver's side of the latency target. */
export type Contender = System | 'round-trip';

export function contendersOf(section: Section, systems: readonly System[]): Contender[] {
  if (section === 'graphs') return [...systems];
  const contenders: Contender[] = systems.filter((system) => system !== 'cudastf');
  if (section === 'latency' && systems.includes('driver')) contenders.push('round-trip');
  return contenders;
}

/** Builds the contender first, if it needs that. */
export async function commandOf(contender: Contender, arch: string): Promise<Command> {
  if (contender === 'ours') return [process.execPath, scriptPath('ours/main.js')];
  const built = await buildPeer(contender, arch);
  return contender === 'round-trip' ? [process.execPath, scriptPath('peers/round-trip.js')] : [built];
}
