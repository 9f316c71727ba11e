// Temporal Cloud's billing rules for what a history records: https://docs.temporal.io/cloud/actions
import type { WorkflowHandle } from '@temporalio/client';

export type History = Awaited<ReturnType<WorkflowHandle['fetchHistory']>>;
type HistoryEvent = NonNullable<History['events']>[number];

export type Actions = Record<'starts' | 'activities' | 'localActivities' | 'timers' | 'signals' | 'upserts', number>;

/** The parent pays for a child's start. A Schedule's start costs two actions more than a client's. */
function starts(event: HistoryEvent): number {
  if (event.startChildWorkflowExecutionInitiatedEventAttributes) return 2;
  const started = event.workflowExecutionStartedEventAttributes;
  if (!started || (started.parentWorkflowExecution && !started.continuedExecutionRunId)) return 0;
  return started.searchAttributes?.indexedFields?.TemporalScheduledById ? 3 : 1;
}

/** Each attempt is billed. Only the last is recorded, with its number. */
function activities(event: HistoryEvent): number {
  return event.activityTaskScheduledEventAttributes ? 1 : (event.activityTaskStartedEventAttributes?.attempt ?? 1) - 1;
}

/** The attribute that `patched()` sets is free. */
function isBilledUpsert(event: HistoryEvent): boolean {
  const fields = event.upsertWorkflowSearchAttributesEventAttributes?.searchAttributes?.indexedFields ?? {};
  return Object.keys(fields).some((name) => name !== 'TemporalChangeVersion');
}

/** The billed actions of one workflow run, by kind. It covers what Longwatch's workflows use, so not updates or Nexus. */
export function countActions(history: History): Actions {
  const events = history.events ?? [];
  const sum = (count: (event: HistoryEvent) => number) => events.reduce((total, event) => total + count(event), 0);
  // All the local activities and other markers of one workflow task are one action.
  const tasksWithMarkers = new Set(
    events.flatMap((event) => event.markerRecordedEventAttributes?.workflowTaskCompletedEventId?.toString() ?? []),
  );
  const localRetries = sum(
    (event) =>
      event.workflowTaskCompletedEventAttributes?.meteringMetadata?.nonfirstLocalActivityExecutionAttempts ?? 0,
  );
  return {
    starts: sum(starts),
    activities: sum(activities),
    localActivities: tasksWithMarkers.size + localRetries,
    timers: events.filter((event) => event.timerStartedEventAttributes).length,
    signals: events.filter((event) => event.workflowExecutionSignaledEventAttributes).length,
    upserts: events.filter(isBilledUpsert).length,
  };
}

export const totalOf = (actions: Actions) => Object.values(actions).reduce((total, count) => total + count, 0);
