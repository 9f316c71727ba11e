// Reads from Temporal what its UI shows of a workflow.
import { defaultPayloadConverter } from '@temporalio/common';

/** The summaries of a run's activities, local activities and timers, in order. */
export async function summariesOf(lw, id: string): Promise<string[]> {
  const { events } = await lw.history(id);
  return events
    .filter((event) => !event.workflowExecutionStartedEventAttributes && !event.timerCanceledEventAttributes)
    .flatMap(({ userMetadata }) =>
      userMetadata?.summary ? defaultPayloadConverter.fromPayload(userMetadata.summary) : [],
    );
}

export async function currentDetailsOf(lw, id: string): Promise<string> {
  return (await lw.temporal.workflow.getHandle(id).query('__temporal_workflow_metadata')).currentDetails;
}

/** Every payload of a run's history as text, to look for content in. */
export async function historyTextOf(lw, id: string): Promise<string> {
  const texts = [];
  const visit = (value) => {
    if (value instanceof Uint8Array) texts.push(Buffer.from(value).toString());
    else if (typeof value === 'string') texts.push(value);
    else if (value && typeof value === 'object') Object.values(value).forEach(visit);
  };
  visit((await lw.history(id)).events);
  return texts.join('\n');
}
