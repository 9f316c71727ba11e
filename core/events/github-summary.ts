// Says who did what to which thing, for the events that GitHub's webhooks send.
import { isRecord } from '../kernel/base/json.js';
import { shorten } from '../kernel/base/text.js';

const QUOTE_CHARS = 80;

/** Reads a payload by paths such as `issue.title`. Gives the first that has a value, or else an empty string. */
type Get = (...paths: string[]) => string;

interface GithubEvent {
  /** Such as `pull_request`. */
  name: string;
  /** Such as `opened`. Some events have none. */
  action: string;
  get: Get;
  /** The sender's login. */
  who: string;
}

/** Returns undefined if the payload is not GitHub's. The event's source does not tell, because users choose it. */
export function describeGithubEvent(type: string, payload: unknown): string | undefined {
  const get: Get = (...paths) => paths.map((path) => textAt(payload, path)).find(Boolean) ?? '';
  if (!get('sender.login', 'security_advisory.ghsa_id', 'zen')) return undefined;
  const [name = ''] = type.split('.');
  const event = { name, action: get('action'), get, who: get('sender.login') || 'GitHub' };
  const sentence = (SENTENCES.get(name) ?? actedOn)(event);
  const place = get('repository.full_name', 'organization.login');
  return place && !sentence.includes(place) ? `${sentence} in ${place}` : sentence;
}

function textAt(payload: unknown, path: string): string {
  const value = path
    .split('.')
    .reduce((at, key) => (isRecord(at) || Array.isArray(at) ? (Reflect.get(at, key) as unknown) : undefined), payload);
  return typeof value === 'string' || typeof value === 'number' || value === true ? String(value) : '';
}

const inWords = (name: string) => name.replaceAll('_', ' ');
const words = (...parts: string[]) => parts.filter(Boolean).join(' ');
const after = (word: string, text: string) => text && word + text;
const quoted = (text: string) => text && `“${shorten(text.trim().split('\n', 1).join('').trim(), QUOTE_CHARS)}”`;

/** Such as `issue #1 “Spelling error”`. `key` is its field in the payload. */
function thing(get: Get, noun: string, key: string): string {
  const name = get(...['title', 'name', 'tag_name', 'summary', 'note'].map((field) => `${key}.${field}`));
  return words(noun, after('#', get(`${key}.number`)), quoted(name));
}

/** The issue, pull request or discussion that the event is about. */
function topicOf(get: Get): string {
  if (get('pull_request.number')) return thing(get, 'pull request', 'pull_request');
  if (get('discussion.number')) return thing(get, 'discussion', 'discussion');
  if (get('issue.number')) return thing(get, get('issue.pull_request.url') ? 'pull request' : 'issue', 'issue');
  return after('commit ', get('comment.commit_id').slice(0, 7));
}

/** The actions that do not read well as "<who> <action> <thing>". */
const ACTIONS = new Map<string, (it: string, get: Get) => string>(
  Object.entries({
    labeled: (it, get) => words('added the label', quoted(get('label.name')), 'to', it),
    unlabeled: (it, get) => words('removed the label', quoted(get('label.name')), 'from', it),
    assigned: (it, get) => words('assigned', it, after('to ', get('assignee.login'))),
    unassigned: (it, get) => `unassigned ${get('assignee.login') || 'someone'} from ${it}`,
    milestoned: (it, get) => words('added', it, 'to the milestone', quoted(get('milestone.title'))),
    demilestoned: (it, get) => words('removed', it, 'from the milestone', quoted(get('milestone.title'))),
    review_requested: (it, get) =>
      `asked ${get('requested_reviewer.login', 'requested_team.name') || 'someone'} to review ${it}`,
    review_request_removed: (it) => `withdrew a request to review ${it}`,
    ready_for_review: (it) => `marked ${it} as ready for review`,
    converted_to_draft: (it) => `turned ${it} into a draft`,
    synchronize: (it) => `pushed to ${it}`,
    closed: (it, get) => `${get('pull_request.merged') ? 'merged' : 'closed'} ${it}`,
    answered: (it) => `chose an answer to ${it}`,
    privatized: (it) => `made ${it} private`,
    publicized: (it) => `made ${it} public`,
    prereleased: (it) => `published ${it} as a pre-release`,
    added_to_repository: (it) => `gave ${it} access`,
    removed_from_repository: (it) => `took access away from ${it}`,
    pending_tier_change: (it) => `scheduled a change of tier for ${it}`,
    closed_by_user: (it) => `closed ${it}`,
    reopened_by_user: (it) => `reopened ${it}`,
    create: (it) => `created ${it}`,
    dismiss: (it) => `dismissed ${it}`,
    resolve: (it) => `resolved ${it}`,
    suspend: (it) => `suspended ${it}`,
    unsuspend: (it) => `resumed ${it}`,
    withdrawn: (it) => `withdrew ${it}`,
  } satisfies Record<string, (it: string, get: Get) => string>),
);

/** The usual sentence. It also serves for the events that are not listed below. */
function actedOn({ name, action, get, who }: GithubEvent, it = thing(get, inWords(name), name)): string {
  if (!action) return `${who} caused an event: ${it}`;
  return `${who} ${ACTIONS.get(action)?.(it, get) ?? `${inWords(action)} ${it}`}`;
}

const onTopic = (event: GithubEvent) => actedOn(event, topicOf(event.get));

function commented(event: GithubEvent): string {
  const { action, get, who } = event;
  if (action !== 'created') return actedOn(event, `a comment on ${topicOf(get)}`);
  return words(who, 'commented', quoted(get('comment.body')), 'on', topicOf(get));
}

function reviewed(event: GithubEvent): string {
  const { action, get, who } = event;
  if (action !== 'submitted') return actedOn(event, `a review of ${topicOf(get)}`);
  const state = get('review.state').toLowerCase();
  const verb = state === 'approved' ? state : state === 'changes_requested' ? 'asked for changes to' : 'reviewed';
  return `${who} ${verb} ${topicOf(get)}`;
}

function pushed({ get, who }: GithubEvent): string {
  const ref = get('ref')
    .replace(/^refs\/heads\//, 'the branch ')
    .replace(/^refs\/tags\//, 'the tag ');
  if (get('deleted')) return `${who} deleted ${ref}`;
  const count = Number(get('commits.length'));
  if (!count) return `${who} ${get('created') ? 'created' : 'moved'} ${ref}`;
  const latest = quoted(get('head_commit.message'));
  const commits = count === 1 ? latest || 'a commit' : words(`${count} commits`, after('up to ', latest));
  return `${who} ${get('forced') ? 'force-pushed' : 'pushed'} ${commits} to ${ref}`;
}

/** The statuses and conclusions of checks, workflows, builds and deployments. */
const STATES = new Map(
  Object.entries({
    success: 'succeeded',
    built: 'succeeded',
    failure: 'failed',
    error: 'failed',
    errored: 'failed',
    startup_failure: 'failed to start',
    timed_out: 'timed out',
    action_required: 'needs action',
    completed: 'finished',
    neutral: 'finished',
    in_progress: 'is running',
    building: 'is running',
    pending: 'is pending',
    queued: 'is queued',
    waiting: 'is waiting',
    rerequested: 'was asked to run again',
  }),
);

const stateOf = (state: string) => STATES.get(state) ?? `was ${inWords(state) || 'updated'}`;

/** A check or a workflow. Its sender only set it off, so the sentence is about how it went. */
function ran(noun: string) {
  return ({ name, action, get }: GithubEvent) => {
    const state = action === 'completed' ? get(`${name}.conclusion`) || action : action;
    const branch = get(`${name}.head_branch`, `${name}.check_suite.head_branch`);
    return words(
      noun,
      quoted(get(`${name}.name`, 'workflow.name', `${name}.app.name`)),
      stateOf(state),
      after('on ', branch),
    );
  };
}

function alerted(event: GithubEvent): string {
  const { get } = event;
  const about = get(
    'alert.security_advisory.summary',
    'alert.rule.description',
    'alert.affected_package_name',
    'alert.secret_type_display_name',
  );
  return actedOn(event, words('security alert', after('#', get('alert.number')), quoted(about)));
}

function changedMembers({ action, get, who }: GithubEvent, member: string, group: string): string {
  const verb = inWords(action.replace(/^member_/, ''));
  if (verb === 'edited') return `${who} changed the access of ${member}`;
  return `${who} ${verb} ${member} ${verb === 'removed' ? 'from' : 'to'} ${group || get('repository.full_name')}`;
}

const SENTENCES = new Map<string, (event: GithubEvent) => string>(
  Object.entries({
    issues: onTopic,
    pull_request: onTopic,
    discussion: onTopic,
    issue_comment: commented,
    commit_comment: commented,
    discussion_comment: commented,
    pull_request_review_comment: commented,
    pull_request_review: reviewed,
    pull_request_review_thread: (event) => actedOn(event, `a review thread on ${topicOf(event.get)}`),
    push: pushed,
    create: ({ get, who }) => `${who} created the ${get('ref_type')} ${get('ref')}`,
    delete: ({ get, who }) => `${who} deleted the ${get('ref_type')} ${get('ref')}`,
    check_run: ran('The check'),
    check_suite: ran('The check suite'),
    workflow_run: ran('The workflow'),
    workflow_job: ran('The workflow job'),
    workflow_dispatch: ({ get, who }) => `${who} started the workflow ${get('workflow')}`,
    repository_dispatch: ({ action, who }) => `${who} triggered ${quoted(action)}`,
    status: ({ get }) =>
      `The check ${quoted(get('context'))} ${stateOf(get('state'))} on commit ${get('sha').slice(0, 7)}`,
    page_build: ({ get }) => `The build of GitHub Pages ${stateOf(get('build.status'))}`,
    deployment: (event) =>
      actedOn(event, `a deployment of ${event.get('deployment.ref')} to ${event.get('deployment.environment')}`),
    deployment_status: ({ get }) =>
      `The deployment to ${get('deployment.environment')} ${stateOf(get('deployment_status.state'))}`,
    deployment_review: (event) =>
      actedOn(event, words('a review of a deployment', after('to ', event.get('environment')))),
    code_scanning_alert: alerted,
    dependabot_alert: alerted,
    repository_vulnerability_alert: alerted,
    secret_scanning_alert: alerted,
    repository: (event) => actedOn(event, `the repository ${event.get('repository.full_name')}`),
    public: ({ get, who }) => `${who} made the repository ${get('repository.full_name')} public`,
    fork: ({ get, who }) => `${who} forked ${get('repository.full_name')} to ${get('forkee.full_name')}`,
    star: ({ action, get, who }) =>
      `${who} ${action === 'deleted' ? 'unstarred' : 'starred'} ${get('repository.full_name')}`,
    // GitHub sends `watch` for a star too.
    watch: ({ get, who }) => `${who} starred ${get('repository.full_name')}`,
    gollum: ({ get, who }) => `${who} ${get('pages.0.action')} the wiki page ${quoted(get('pages.0.title'))}`,
    branch_protection_rule: (event) => actedOn(event, thing(event.get, 'branch protection rule', 'rule')),
    deploy_key: (event) => actedOn(event, thing(event.get, 'deploy key', 'key')),
    projects_v2_item: (event) => actedOn(event, 'a project item'),
    member: (event) => changedMembers(event, event.get('member.login'), ''),
    membership: (event) => changedMembers(event, event.get('member.login'), thing(event.get, 'team', 'team')),
    organization(event) {
      const [organization, member] = [
        event.get('organization.login'),
        event.get('membership.user.login', 'invitation.login'),
      ];
      if (event.action.startsWith('member_')) return changedMembers(event, member || 'someone', organization);
      return actedOn(event, `the organization ${organization}`);
    },
    org_block: (event) => actedOn(event, event.get('blocked_user.login')),
    team_add: ({ get, who }) => `${who} gave ${thing(get, 'team', 'team')} access`,
    installation: (event) =>
      actedOn(event, words("the app's installation", after('for ', event.get('installation.account.login')))),
    installation_repositories: ({ action, get, who }) =>
      `${who} ${action} the app's access to ${get('repositories_added.0.full_name', 'repositories_removed.0.full_name')}`,
    marketplace_purchase: (event) =>
      actedOn(event, thing(event.get, 'the Marketplace plan', 'marketplace_purchase.plan')),
    sponsorship: (event) => actedOn(event, `the sponsorship of ${event.get('sponsorship.sponsorable.login')}`),
    meta: (event) => actedOn(event, 'this webhook'),
    ping: () => 'GitHub tested this webhook',
  } satisfies Record<string, (event: GithubEvent) => string>),
);
