import { LongwatchError } from '../../../core/kernel/base/errors.js';
import { LINK_SECONDS, SESSION_SECONDS, signInSchema, type SignInLink } from '../../../core/kernel/access/sessions.js';
import type { User } from '../../../core/kernel/access/users.js';
import { parseOrThrow } from '../../../core/kernel/base/validation.js';
import type { Sql } from '../../../store/kernel/base/database.js';
import { findSessionHolder, issueSecret, redeemLink } from '../../../store/kernel/access/sessions.js';
import { findTokenHolder } from '../../../store/kernel/access/tokens.js';
import { refuseIfDisabled } from './disabling.js';

const BAD_TOKEN = 'the token is not valid. Copy it again, or ask an admin for a new one.';
const BAD_LINK = 'this link has been used or has expired. `longwatch console` prints a new one.';

/** Exchanges a token, or a sign-in link's code, for a session. */
export async function signIn(sql: Sql, body: unknown): Promise<{ user: User; secret: string }> {
  const proof = parseOrThrow(signInSchema, body);
  const secret =
    'code' in proof ? await redeemLink(sql, proof.code, SESSION_SECONDS) : await redeemToken(sql, proof.token);
  const holder = secret && (await findSessionHolder(sql, secret));
  if (!secret || !holder) throw new LongwatchError('unauthorized', 'code' in proof ? BAD_LINK : BAD_TOKEN);
  const { tokenId: _tokenId, ...user } = holder;
  return { user, secret };
}

async function redeemToken(sql: Sql, token: string): Promise<string | undefined> {
  const holder = await findTokenHolder(sql, token);
  if (!holder) await refuseIfDisabled(sql, token);
  return holder && (await issueSecret(sql, 'session', holder.tokenId, SESSION_SECONDS))?.secret;
}

/** The code is in the URL's fragment, which browsers do not send, so no log or link preview can see or use it. */
export async function createSignInLink(
  sql: Sql,
  { tokenId, base, seconds = LINK_SECONDS }: { tokenId: string | undefined; base: string; seconds?: number },
): Promise<SignInLink> {
  const link = tokenId && (await issueSecret(sql, 'link', tokenId, seconds));
  if (!link) throw new LongwatchError('unauthorized', BAD_TOKEN);
  return { url: `${base}/signin#${link.secret}`, expiresAt: link.expiresAt.toISOString() };
}
