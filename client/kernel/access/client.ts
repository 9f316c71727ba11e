import type { Page, PageQuery, TokenQuery, UsageQuery } from '../../../core/kernel/base/pages.js';
import type { CallToExplain, Explanation } from '../../../core/kernel/access/policy.js';
import type { GroupInfo, RoleInfo } from '../../../core/kernel/access/roles.js';
import type { StandingRule } from '../../../core/kernel/access/standing-rules.js';
import type { Usage } from '../../../core/kernel/jobs/usage.js';
import type {
  Account,
  AddedUser,
  ListedAccount,
  NewToken,
  NewUser,
  Token,
  UserChanges,
  UserQuery,
} from '../../../core/kernel/access/users.js';
import * as policy from './policy.js';
import * as standingRules from './standing-rules.js';
import * as tokens from './tokens.js';
import { listUsage } from '../jobs/usage.js';
import * as users from './users.js';

/** Users, tokens, roles, standing rules and usage. */
export interface AccessClient {
  createUser(user: NewUser): Promise<AddedUser>;
  /** Without an id, returns the user that the client acts as. */
  getUser(id?: string): Promise<Account>;
  listUsers(query?: UserQuery): Promise<Page<ListedAccount>>;
  /** `disabled: true` ends the user's sessions, refuses their tokens, and stops their jobs and passes. */
  updateUser(id: string, changes: UserChanges): Promise<Account>;
  createToken(token?: NewToken): Promise<Token & { token: string }>;
  listTokens(query?: TokenQuery): Promise<Page<Token>>;
  revokeToken(id: string): Promise<{ revoked: true }>;
  listRoles(): Promise<Page<RoleInfo>>;
  listGroups(): Promise<Page<GroupInfo>>;
  /** Which rule would decide a call. Nothing runs. */
  explainCall(call: CallToExplain): Promise<Explanation>;
  /** The user's standing rules, each made by an "always allow". */
  listRules(query?: PageQuery): Promise<Page<StandingRule>>;
  revokeRule(id: string): Promise<{ revoked: true }>;
  /** Counters by day, user and agent. */
  listUsage(query?: UsageQuery): Promise<Page<Usage>>;
}

export const accessOperations = { ...users, ...tokens, ...policy, ...standingRules, listUsage };
