import { proxyActivities } from '@temporalio/workflow';
import { ANSWER } from './script.js';

const { model, tool } = proxyActivities<Record<'model' | 'tool', () => Promise<void>>>({ startToCloseTimeout: '1m' });

export async function work(turns: number): Promise<string> {
  for (let turn = 0; turn < turns; turn++) {
    await model();
    await tool();
  }
  await model();
  return ANSWER;
}
