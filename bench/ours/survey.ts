import { ExecPlace, type Scheduler } from 'execplace';
import { Python } from 'execplace/python';
import { PYTHON, sourcePath } from '../harness/paths.js';
import type { Survey } from '../harness/protocol.js';
import { expectReplays, type Run } from './rounds.js';

const MOST_SMS = 256;

export async function openSurvey(scheduler: Scheduler, { urgentSms }: Survey): Promise<Run> {
  const module = await (await Python.open({ path: PYTHON })).import(sourcePath('ours/survey.py'));
  const body = await module.body('survey', { tensors: 'cupy', capture: true });
  const partition = await ExecPlace.device(0).split([urgentSms, 'rest']);
  const sides = partition.places.map((place) => ({
    gpu: scheduler.on(place),
    seen: scheduler.data({ dtype: 'uint8', shape: [MOST_SMS], fill: 0 }),
  }));
  for (const { gpu, seen } of sides) await gpu.warmUp([seen.readWrite()], body);
  const checkReplays = expectReplays(scheduler);

  const sms: number[][] = [];
  return {
    scheduler,
    sms,
    async round() {
      for (const { gpu, seen } of sides) await gpu.run([seen.readWrite()], body).done;
    },
    async finish() {
      checkReplays();
      for (const { seen } of sides)
        sms.push([...(await seen.get())].flatMap((mark, sm) => (mark ? [sm] : [])));
      await body.close();
      await partition.close();
      return sms.map(({ length }) => Math.sign(length));
    },
  };
}
