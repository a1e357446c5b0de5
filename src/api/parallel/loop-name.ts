// What errors, traces and reports call a loop that neither its options nor its executor name.
import { mixIn } from '../../support/hash.js';
import { KERNEL_NAME } from '../../work/loops/source.js';
import type { LoopCall } from './loop-call.js';

/** With this much of the body, a name is short enough for messages to show it whole. */
const MOST_BODY_CHARACTERS = 40;

/**
 * Such as `parallelFor 5e21c0: y[i] += a * x[i];`. The hash covers all of its code and the arguments' names and types. So a
 * loop has one name at any place, at any size and in any run, and loops that begin alike have different ones.
 */
export function loopNameOf({ body, preamble, headers, bindings, shape }: LoopCall): string {
  const types = bindings.map((binding) =>
    binding.kind === 'token' ? '' : [binding.name, binding.element?.name, binding.combine ?? false],
  );
  const identity = `${shape.length} ${types.join('')} ${body}${preamble}${headers.join('')}`;
  let hash = 0;
  for (let at = 0; at < identity.length; at++) hash = mixIn(hash, identity.charCodeAt(at));

  const line = body.trim().split(/\s+/, MOST_BODY_CHARACTERS).join(' ');
  const start = line.length > MOST_BODY_CHARACTERS ? `${line.slice(0, MOST_BODY_CHARACTERS - 1)}…` : line;
  return `${KERNEL_NAME} ${(hash >>> 8).toString(16).padStart(6, '0')}: ${start}`;
}
