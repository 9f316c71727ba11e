// The settings that an agent declares. settings.tsx has those that every agent has, such as its schedule.
import { useState } from 'react';
import { shorten } from '../../core/kernel/base/text.js';
import type { SettingNotice } from '../../core/settings/contracts.js';
import { describeValue } from '../../core/settings/typed-values.js';
import { usePages } from '../api/hooks.js';
import { useMe } from '../api/session.js';
import { Button } from '../ui/controls.js';
import { Section } from '../ui/layout.js';
import { Failure, LoadedList, More, Notice } from '../ui/states.js';
import { Text } from '../ui/text.js';
import { Time } from '../ui/time.js';
import { useChange, type AgentProps } from './queries.js';
import { SettingForm } from './setting-form.js';
import { inWords, titleOf } from './setting-inputs.js';

const shown = (value: unknown) => shorten(describeValue(value), 200);

export function DeclaredSettings({ agent }: AgentProps) {
  const { isAdmin } = useMe();
  const [showsChanges, setShowsChanges] = useState(false);
  const { settingFields: fields, settingNotices: notices } = agent;
  if (fields.length + notices.length === 0) return null;
  const mine = fields.filter(({ perUser }) => perUser);
  const fixed = fields.filter(({ perUser }) => !perUser);
  return (
    <Section title="Its own settings" card>
      {notices.map((notice) => (
        <Unfit key={`${notice.whose} ${notice.name}`} agent={agent} notice={notice} />
      ))}
      {mine.length > 0 && <SettingForm agent={agent} whose="mine" title="For you" fields={mine} />}
      {isAdmin && fields.length > 0 && (
        <SettingForm agent={agent} whose="everyone" title="For everyone" fields={fields} />
      )}
      {!isAdmin && fixed.length > 0 && (
        <div className="stack tight divided">
          <h3 className="muted small">For everyone. Only an admin can change these</h3>
          <dl className="columns agents-fields">
            {fixed.map((field) => (
              <div key={field.name}>
                <dt className="muted small">
                  <Text>{titleOf(field)}</Text>
                </dt>
                <dd>
                  <Text>{inWords(field, agent.settings[field.name])}</Text>
                </dd>
              </div>
            ))}
          </dl>
        </div>
      )}
      {(isAdmin || mine.length > 0) && (
        <details onToggle={({ currentTarget }) => setShowsChanges(currentTarget.open)}>
          <summary>Earlier changes</summary>
          {showsChanges && <Changes agent={agent} />}
        </details>
      )}
    </Section>
  );
}

function Unfit({ agent, notice: { name, whose, value, message } }: AgentProps & { notice: SettingNotice }) {
  const { isAdmin } = useMe();
  const { mutate, isPending, error } = useChange(agent, whose);
  return (
    <Notice tone="warn">
      <div className="stack tight">
        <Text as="p">{`${message} The stored value is ${shown(value)}.`}</Text>
        {(isAdmin || whose === 'mine') && (
          <div>
            <Button disabled={isPending} onClick={() => mutate({ settings: { [name]: null } })}>
              Reset {name}
            </Button>
          </div>
        )}
        <Failure error={error} />
      </div>
    </Notice>
  );
}

function Changes({ agent }: AgentProps) {
  const changes = usePages('/agents/:id/setting-changes', { params: { id: agent.id }, query: { limit: 20 } });
  return (
    <div className="stack tight agents-changes">
      <LoadedList read={changes} label="Earlier changes" empty={<p className="muted">No setting has been changed.</p>}>
        {({ name, whose, before, after, by, at }) => (
          <li key={`${at} ${whose} ${name}`} className="split">
            <Text>
              {`${by ?? 'A deleted user'} ${after === null ? `reset ${name}` : `set ${name} to ${shown(after)}`} for ${whose === 'mine' ? 'themselves' : 'everyone'}.${before === null ? '' : ` It was ${shown(before)}.`}`}
            </Text>
            <Time at={at} className="muted small" />
          </li>
        )}
      </LoadedList>
      <More pages={changes} />
    </div>
  );
}
