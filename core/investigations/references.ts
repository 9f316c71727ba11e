// A misspelt name would make a criterion silently never hold, so each is checked when the config is.
import { configError } from '../kernel/agents/config-fields.js';
import { canSettle, COMPARISONS, factOf, leavesOf, VERDICTS } from './criteria.js';
import type { Action, Criterion, Playbook, Verdicts } from './definitions.js';

interface Scope {
  /** The facts that a criterion here may test. The default is all of them. */
  facts?: string[];
  standings: 'none' | 'verdicts' | 'all';
  hasBaseline?: boolean;
}

export function checkReferences(playbook: Playbook, path: string): void {
  const { hypotheses, signs = {}, actions, adapt = [], objective, suppress } = playbook;
  const check = checker(playbook, path);
  for (const [name, { when }] of Object.entries(hypotheses))
    check.criterion(`hypotheses.${name}.when`, when, { standings: 'verdicts' });
  for (const [name, { when, likelihood }] of Object.entries(signs)) {
    check.criterion(`signs.${name}.when`, when, { standings: 'none' });
    check.names(`signs.${name}.likelihood`, 'hypotheses', Object.keys(likelihood));
  }
  for (const [name, action] of Object.entries(actions)) checkAction(playbook, path, name, action);
  for (const [at, rule] of adapt.entries()) {
    check.names(`adapt.${at}.of`, 'actions', rule.of);
    check.names(`adapt.${at}.action`, 'actions', rule.do === 'schedule' ? rule.action : undefined);
    check.criterion(`adapt.${at}.when`, rule.when, { standings: 'all' });
  }
  check.criterion('objective', objective, { standings: 'all' });
  if (Array.isArray(suppress)) check.names('suppress', 'actions', suppress);
  checkOrder(playbook, path);
}

function checkAction(playbook: Playbook, path: string, name: string, action: Action): void {
  const { reveals = [], verifies = [], passive, active } = action;
  const check = checker(playbook, `${path}.actions.${name}`);
  const { approval } = action.tool;
  if (reveals.length > 0 && typeof approval === 'object' && approval.editable?.length)
    check.fail(
      'tool.approval.editable',
      'an edited call could give evidence of another subject. Remove it, or reveals.',
    );
  check.names('reveals', 'facts', reveals);
  check.names('after', 'actions', action.after);
  for (const field of ['hypothesis', 'verifies', 'mends'] as const) check.names(field, 'hypotheses', action[field]);
  check.criterion('requires', action.requires, { standings: 'all' });
  check.names('active.probe', 'actions', active?.probe);

  const probe = active && playbook.actions[active.probe];
  if (probe && !('agent' in probe.tool) && probe.tool.effect !== 'read')
    check.fail('active.probe', `${active.probe} may run several times, so its tool must have effect: 'read'.`);
  for (const verdict of Object.keys(VERDICTS) as (keyof Verdicts)[]) {
    check.criterion(`passive.${verdict}`, passive?.[verdict], { facts: reveals, standings: 'none' });
    const seen = { facts: probe?.reveals ?? [], standings: 'none', hasBaseline: true } as const;
    check.criterion(`active.${verdict}`, active?.[verdict], seen);
  }
  const final = active ?? passive;
  if (active && !canSettle(active))
    check.fail('active', 'its probe could tell nothing. Add success, falsePositive or confirmedNegative.');
  const addVerdict = 'Add passive or active, with success or confirmedNegative.';
  if (verifies.length > 0 && !canSettle(final))
    check.fail('verifies', `only verification settles a hypothesis. ${addVerdict}`);
  const stage = active ? 'active' : 'passive or active';
  if (action.mends && !final?.success)
    check.fail('mends', `only a verified success mends a hypothesis. Add ${stage}.success.`);
  if (action.mends && verifies.includes(action.mends))
    check.fail('mends', 'a remedy waits until its hypothesis is confirmed, so another action must verify that.');

  const groups = verifies.flatMap((hypothesis) => playbook.hypotheses[hypothesis]?.rivals ?? []);
  if (final?.success && new Set(groups).size < groups.length)
    check.fail('verifies', 'its success would confirm rivals together. Give each an action of its own.');
}

/** A probe runs at once or not at all, so what it comes after must be done before the action that it verifies. */
export function prerequisitesOf({ actions }: Playbook, name: string): string[] {
  const { after = [], active } = actions[name] ?? {};
  const probes = (active && actions[active.probe]?.after) ?? [];
  return [...new Set([...after, ...probes.filter((each) => each !== name)])];
}

function checkOrder(playbook: Playbook, path: string): void {
  const { fail } = checker(playbook, path);
  const ordered = new Set<string>();
  const visit = (name: string, trail: string[]) => {
    if (trail.includes(name))
      fail(`actions.${name}.after`, `it would wait for itself: ${[...trail, name].join(' after ')}.`);
    if (!ordered.has(name)) for (const next of prerequisitesOf(playbook, name)) visit(next, [...trail, name]);
    ordered.add(name);
  };
  for (const name of Object.keys(playbook.actions)) visit(name, []);
}

function checker(playbook: Playbook, path: string) {
  function fail(field: string, problem: string): never {
    throw configError(`${path}.${field}`, problem);
  }

  function names(field: string, kind: 'facts' | 'hypotheses' | 'actions', given: string | string[] = []): void {
    const stray = [given].flat().find((name) => !Object.hasOwn(playbook[kind], name));
    const known = Object.keys(playbook[kind]).join(', ') || 'none';
    if (stray !== undefined) fail(field, `${stray} is not one of the playbook's ${kind}: ${known}.`);
  }

  function criterion(field: string, given: Criterion | undefined, { facts, standings, hasBaseline }: Scope): void {
    for (const leaf of leavesOf(given)) {
      if ('hypothesis' in leaf) {
        names(field, 'hypotheses', leaf.hypothesis);
        if (standings === 'none') fail(field, 'it is judged on evidence alone, so it cannot test a hypothesis.');
        if (standings === 'verdicts' && !['confirmed', 'rejected', 'mended'].includes(leaf.is))
          fail(field, 'here a hypothesis can be tested only for being confirmed, rejected or mended.');
        continue;
      }
      const baselines = COMPARISONS.flatMap((key) => (typeof leaf[key] === 'object' ? leaf[key].baseline : []));
      names(field, 'facts', [leaf.fact, ...baselines].map(factOf));
      if (baselines.length > 0 && !hasBaseline) fail(field, 'only an active verification has a baseline.');
      const fact = factOf(leaf.fact);
      if (facts && !facts.includes(fact))
        fail(field, `it sees only what the ${hasBaseline ? 'probe' : 'action'} reveals. Add ${fact} to that.`);
    }
  }
  return { fail, names, criterion };
}
