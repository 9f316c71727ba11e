import { useState } from 'react';
import { Link, useLocation } from 'wouter';
import { useAction } from '../api/hooks.js';
import { api } from '../api/client.js';
import { path } from '../ui/links.js';
import { Button, Form, TextAreaField, TextField } from '../ui/controls.js';
import { Section } from '../ui/layout.js';
import { Failure } from '../ui/states.js';
import { useUnsaved } from '../ui/unsaved.js';
import type { AgentProps } from './queries.js';
import { useRequestId } from '../api/request-id.js';

export function StartJob({ agent }: AgentProps) {
  const [, navigate] = useLocation();
  const [text, setText] = useState('');
  const idFor = useRequestId();
  const start = useAction(() => {
    const body = { agent: agent.id, prompt: text.trim() || undefined };
    return api.post('/jobs', { body: { ...body, requestId: idFor(body) } });
  });
  // A callback passed to `mutate` does not run if the user has left the page in the meantime.
  const submit = () => start.mutate(undefined, { onSuccess: ({ id }) => navigate(path`/jobs/${id}`) });
  const isPlaybook = agent.kind === 'playbook';
  useUnsaved(`your ${isPlaybook ? 'subject' : 'prompt'} for ${agent.id}`, text.trim() !== '' && !start.isSuccess);
  return (
    <Section title={isPlaybook ? 'Start an investigation' : 'Start a job'} card>
      <Form onSubmit={submit}>
        {agent.maintains ? (
          <p className="muted">
            It takes no prompt, but the first ready case on <Link href="/maintenance">your list to repair</Link>.
          </p>
        ) : isPlaybook ? (
          <TextField
            label="Subject"
            hint="What to investigate. Leave it empty for the playbook's own."
            maxLength={500}
            value={text}
            onChange={setText}
          />
        ) : (
          <TextAreaField
            label="Prompt"
            rows={3}
            placeholder="Leave it empty for the agent's usual work"
            value={text}
            onChange={setText}
            onKeyDown={({ key, ctrlKey, metaKey }) => key === 'Enter' && (ctrlKey || metaKey) && submit()}
          />
        )}
        <Failure error={start.error} />
        <div>
          <Button type="submit" look="primary" disabled={start.isPending}>
            Start
          </Button>
        </div>
      </Form>
    </Section>
  );
}
