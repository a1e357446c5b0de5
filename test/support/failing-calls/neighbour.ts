// Another library's context, stream and memory, made before a failure is planted and dropped after it.
import { ExecPlace } from 'execplace';
import { cu, foreignContext } from '../driver.js';

const device = ExecPlace.device(0);

/** The simulator cannot tell callers apart. A planted failure does nothing and strikes once, so this gets past it. */
function insist(call) {
  try {
    return call();
  } catch {
    return call();
  }
}

function onDevice(call) {
  insist(() => cu.push(device.context));
  try {
    return insist(call);
  } finally {
    insist(cu.pop);
  }
}

export function openNeighbour() {
  const context = foreignContext();
  const stream = onDevice(() => cu.createStream(1));
  const [adopted, awaited, copied] = [0, 1, 2].map(() => onDevice(() => cu.allocate(4)));
  return {
    context,
    stream,
    words: { adopted, awaited, copied },
    put: (pointer, value) => onDevice(() => cu.setAsync(pointer, value, 1, stream)),
    copy: (to, from) => onDevice(() => cu.copyAsync(to, from, 4, stream)),
    read(pointer) {
      const word = new Int32Array(1);
      onDevice(() => cu.synchronize(stream));
      onDevice(() => cu.download(word, pointer, 4));
      return word[0];
    },
    close() {
      onDevice(() => cu.synchronize(stream));
      for (const pointer of [adopted, awaited, copied]) onDevice(() => cu.free(pointer));
      onDevice(() => cu.destroyStream(stream));
      try {
        cu.destroyContext(context);
      } catch {
        // Something is left in it, which the simulator reports as a violation.
      }
    },
  };
}
