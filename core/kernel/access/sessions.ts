import { z } from 'zod';

export const SESSION_SECONDS = 14 * 24 * 3600;
export const LINK_SECONDS = 10 * 60;
/** The link that `longwatch dev` prints may be opened much later, and the token is printed beside it anyway. */
export const BANNER_LINK_SECONDS = 24 * 3600;

export const signInSchema = z.union([z.strictObject({ token: z.string() }), z.strictObject({ code: z.string() })], {
  error: 'must have either a token or a code, as a string',
});

export const signInLinkSchema = z.object({ url: z.string(), expiresAt: z.iso.datetime() });
export type SignInLink = z.infer<typeof signInLinkSchema>;

export const serverInfoSchema = z.object({
  version: z.string(),
  temporal: z.object({ uiUrl: z.string().nullable(), namespace: z.string() }),
});
export type ServerInfo = z.infer<typeof serverInfoSchema>;
