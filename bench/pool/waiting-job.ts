// A job module that waits for an item's time, and gives back its index.
import { setTimeout as sleep } from 'node:timers/promises';
import type { JobModule } from 'execplace/pool';

export interface Wait {
  readonly index: number;
  readonly ms: number;
}

const job: JobModule<Wait> = () => (item) => (item.ms > 0 ? sleep(item.ms, item.index) : item.index);

export default job;
