// Which parts of a command the rules allow, and the standing rules that would allow the rest.
import { shorten } from '../../base/text.js';
import type { RuleRef, Ruling, ShownPart } from '../policy.js';
import type { PatternOffer } from '../offers.js';
import type { CommandPart } from './parts.js';
import { suggestPatterns } from './suggestions.js';

export interface PartCoverage {
  part: CommandPart;
  /** What the groups' rules say of this part alone. */
  ruling: Ruling;
  /** The user's standing rule that answers for it. */
  standing?: RuleRef;
}

export interface Coverage {
  /** The argument that is a shell command. */
  field: string;
  parts: PartCoverage[];
}

function isCovered({ ruling, standing }: PartCoverage): boolean {
  return ruling.action === 'allow' || standing !== undefined;
}

/** One of the standing rules that cover the command, if they leave no part that needs approval. */
export function standingRuleFor(coverage: Coverage | undefined): RuleRef | undefined {
  return coverage?.parts.every(isCovered) ? coverage.parts.find(({ standing }) => standing)?.standing : undefined;
}

const SHOWN_CHARS = 300;

export function showParts({ parts }: Coverage): ShownPart[] {
  return parts.map((each) => ({
    text: shorten(each.part.text, SHOWN_CHARS),
    covered: isCovered(each),
    rule: each.standing ?? each.ruling.rule,
    obstacle: isCovered(each) ? null : obstacleOf(each.part),
  }));
}

function obstacleOf({ obstacle, isHidden, mustShow, assignments }: CommandPart): string | null {
  if (obstacle) return obstacle;
  if (isHidden) return 'runs something that its text does not show';
  if (mustShow > 0) return 'can run or write something else';
  return assignments.length > 0 ? 'sets a variable' : null;
}

/** More than a person can be expected to read in one label. */
const MAX_PATTERNS = 5;

/** From narrow to wide. Each would cover every part that is not covered yet. */
export function offerPatterns({ field, parts }: Coverage): PatternOffer[] {
  const open = parts.filter((each) => !isCovered(each));
  const choices = open.map(({ part, ruling }) =>
    suggestPatterns(part).map((pattern) => ({ pattern, askedBy: ruling.asking })),
  );
  if (choices.length === 0 || choices.some((patterns) => patterns.length === 0)) return [];
  const offerOf = (id: string, index: number): PatternOffer => {
    const chosen = choices.flatMap((patterns) => patterns.at(index) ?? []);
    const rules = [...new Map(chosen.map((rule) => [JSON.stringify(rule), rule])).values()];
    return { id, label: [...new Set(rules.map(({ pattern }) => pattern))].join(' and '), field, rules };
  };
  const [narrow, wide] = [offerOf('similar', 0), offerOf('program', -1)];
  return (narrow.label === wide.label ? [narrow] : [narrow, wide]).filter(({ rules }) => rules.length <= MAX_PATTERNS);
}
