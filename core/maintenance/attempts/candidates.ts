import { CANDIDATES } from '../../checks/comparison.js';
import type { ReadyAgent } from '../../kernel/agents/config.js';
import { digest } from '../../kernel/base/ids.js';
import { parseRelease, problemWithPath, templateFile } from '../../releases/releases.js';
import type { Release, ReleaseFiles } from '../../releases/releases.js';
import { MAINTENANCE_SKILL } from '../../releases/skills.js';
import { BUILT_IN_TEMPLATES, placeholdersOf } from '../../releases/templates.js';
import { responsibilityOf } from '../config.js';

export const ATTEMPT_LIMITS = {
  /** Limited because each run of the checks leaks a little about the hidden cases, and is a chance to pass by luck. */
  candidates: CANDIDATES,
  /** The total size of the changes. An approver must be able to read the whole diff. */
  workspaceChars: 256 * 1024,
  diffChars: 12_000,
  evidenceChars: 24_000,
} as const;

/** What differs from the base release, by path. Null removes a file. */
export type Changes = Record<string, string | null>;

export function applyChanges(base: Release, changes: Changes): ReleaseFiles {
  const files = Object.entries({ ...base.files, ...changes });
  return Object.fromEntries(files.filter((file): file is [string, string] => file[1] !== null));
}

/** The text of each template that a release may have, for when the release lacks its own. */
export function fallbackTemplates(configured: Release): ReleaseFiles {
  return Object.fromEntries(
    [...BUILT_IN_TEMPLATES, ...configured.templates].map(([name, text]) => [templateFile(name), text]),
  );
}

/** Why a maintainer may not make this change. `configured` is the config's release, whose templates the code uses. */
export function problemWithChange(configured: Release, path: string, text: string | null): string | undefined {
  const problem = problemWithPath(path);
  if (problem) return `${problem}. A release has nothing else: no tool, rule, budget or check`;
  if (path.toLowerCase().startsWith(`skills/${MAINTENANCE_SKILL}/`))
    return 'the maintenance skill is for people to change';
  if (text === null) return undefined;
  if (!text.trim() || text.includes('\0') || !text.isWellFormed())
    return 'a file must have text, and no NUL or half a surrogate pair';
  if (!path.startsWith('templates/')) return undefined;

  const fallbacks = fallbackTemplates(configured);
  const fallback = fallbacks[path];
  if (fallback === undefined)
    return `nothing would use ${path}. The templates are ${Object.keys(fallbacks).join(', ')}`;
  const name = path.slice('templates/'.length, -'.md'.length);
  const wanted = placeholdersOf(name, fallback);
  if (placeholdersOf(name, text).join() === wanted.join()) return undefined;
  return `its placeholders must stay as they are: ${wanted.map((each) => `{{${each}}}`).join(', ') || 'none'}`;
}

export function candidateOf(base: Release, changes: Changes): Release | { problem: string } {
  const candidate = parseRelease(applyChanges(base, changes));
  if ('problem' in candidate) return candidate;
  if (candidate.id === base.id) return { problem: 'it is the same as the active release' };
  // A person's skill with a bad description loads with a warning. From a maintainer, that is an error.
  const [warning] = [...candidate.skills.values()].flatMap(({ name, description, warnings }) =>
    description === base.skills.get(name)?.description ? [] : warnings,
  );
  return warning ? { problem: `${warning.message} ${warning.remedy}`.replace(/\.$/, '') } : candidate;
}

/** A hash of everything that a score depends on, apart from the release. */
export function scoreInputsDigest({ checks, info, definition }: ReadyAgent): string {
  const tools = info.tools.map(({ name, description, inputSchema }) => [name, description, inputSchema]);
  // It counts only if it is written, so that scores from before it existed still match.
  const responsibility = responsibilityOf(definition.maintenance);
  return digest([
    checks?.digest,
    info.model,
    definition.modelSettings,
    tools,
    ...(responsibility ? [responsibility] : []),
  ]);
}
