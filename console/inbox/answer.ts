import type { Approval } from '../../core/kernel/calls/approvals.js';
import type { Intervention } from '../../core/kernel/jobs/interventions.js';

type Response = Extract<Intervention, { kind: 'respond_to_approval' }>;

export type Answer =
  | Pick<Response, 'decision' | 'args' | 'answers' | 'always' | 'note'>
  | Extract<Intervention, { kind: 'update_budget' }>;

export interface AnswerProps {
  approval: Approval;
  isBusy: boolean;
  /** What the form holds has gone to the server, so leaving the page loses nothing. */
  isSent: boolean;
  onAnswer: (answer: Answer) => void;
}
