// An agent's declared settings, as workers publish them and as the API takes and shows them.
import { z } from 'zod';
import type { JsonObject } from '../kernel/base/json.js';

/** What a worker publishes about one setting, so that the API needs none of the user's code. */
export interface DeclaredSetting {
  name: string;
  /** JSON Schema of what a person may write. Its `default`, if it has one, is the config's value. */
  schema: JsonObject;
  perUser: boolean;
}

/** What is wrong with each of some values, by the setting's name. */
export type Problems = Record<string, string>;

/** The stored values that apply to one user, as people wrote them. */
export interface StoredValues {
  everyone: JsonObject;
  mine: JsonObject;
}

/** A stored record of the settings that a call or an investigation began with, so that it keeps those values. */
export interface Pin {
  /** The stored values that were used, as people wrote them. */
  used: JsonObject;
  /** The published defaults. */
  defaults: JsonObject;
  /** What the settings with no stored value came to, where that is JSON. A default that is a function may not give it twice. */
  generated: JsonObject;
  /** A hash of each setting's parsed value, even if that was undefined. It shows whether a deploy has changed the value. */
  digests: Record<string, string>;
}

/** Whether an admin set a value for everyone, or a user for themselves. */
export const whoseSchema = z.enum(['everyone', 'mine']);
export type Whose = z.infer<typeof whoseSchema>;

export const settingsPatchSchema = z
  .record(z.string(), z.unknown(), 'must be an object of values by name, such as { batch: 20 }, or null')
  .nullable()
  .describe("Values for the agent's declared settings. Others stay as they are. Null resets one, or all of them");
export type SettingsPatch = z.infer<typeof settingsPatchSchema>;

export const settingFieldSchema = z.object({
  name: z.string(),
  schema: z.record(z.string(), z.unknown()).describe('JSON Schema of its values'),
  perUser: z.boolean().describe('Each user may set a value of their own'),
  default: z.unknown().describe("The config's value, or null"),
  everyone: z.unknown().describe('What an admin has set. Null if nothing, or if that no longer fits'),
  mine: z.unknown().describe('What you have set. Null if nothing, or if that no longer fits'),
});
export type SettingField = z.infer<typeof settingFieldSchema>;

export const settingNoticeSchema = z.object({
  name: z.string(),
  whose: whoseSchema,
  value: z.unknown().describe('The stored value. It is kept, and applies again if a later deploy accepts it'),
  message: z.string(),
});
export type SettingNotice = z.infer<typeof settingNoticeSchema>;

/** The settings' part of an agent's status. */
export const settingsStatusSchema = z.object({
  settings: z.record(z.string(), z.unknown()).describe('The values of its declared settings that apply to you'),
  settingFields: z.array(settingFieldSchema).describe('The settings that it declares'),
  settingNotices: z.array(settingNoticeSchema).describe('Stored values that no longer fit, or are not checked yet'),
});
export type SettingsStatus = z.infer<typeof settingsStatusSchema>;

export const settingChangeSchema = z.object({
  name: z.string(),
  whose: whoseSchema,
  before: z.unknown().describe('Null if no value was stored'),
  after: z.unknown().describe('Null if it was reset'),
  by: z.string().nullable().describe('Null once that user has been deleted'),
  at: z.iso.datetime(),
});
export type SettingChange = z.infer<typeof settingChangeSchema>;
