import { useState } from 'react';
import type { Account } from '../../core/kernel/access/users.js';
import { useAction, useApi, usePages } from '../api/hooks.js';
import { api } from '../api/client.js';
import { useMe } from '../api/session.js';
import { Button, ExactField, SelectField } from '../ui/controls.js';
import { ActionDialog, InfoDialog } from '../ui/dialogs.js';
import { Section } from '../ui/layout.js';
import { Badge, LoadedList, More, Notice } from '../ui/states.js';
import { Text } from '../ui/text.js';
import { capOf } from './caps.js';
import { Copyable } from './secret.js';

export function Users() {
  const pages = usePages('/users');
  const roles = useApi('/roles').data?.items ?? [];
  const [isAdding, setIsAdding] = useState(false);
  const [edited, setEdited] = useState<Account>();
  // If the config lists no roles, any name is valid, so the roles in use are offered too.
  const names = [...new Set([...roles.map(({ id }) => id), ...(pages.data ?? []).map(({ role }) => role)])];
  const capFor = ({ role, dailyBudget }: Account) =>
    dailyBudget ? `${capOf(dailyBudget)} (their own)` : capOf(roles.find(({ id }) => id === role)?.dailyBudget);
  return (
    <Section title="Users" actions={<Button onClick={() => setIsAdding(true)}>Add a user</Button>}>
      <LoadedList read={pages}>
        {(user) => (
          <li key={user.id} className="split centred">
            <div>
              <div className="row">
                <Text as="strong">{user.id}</Text>
                <Badge tone={user.role === 'admin' ? 'info' : 'neutral'}>{user.role}</Badge>
              </div>
              <p className="muted small">
                {capFor(user)} · {user.timeZone}
              </p>
            </div>
            <Button look="quiet" aria-label={`Edit ${user.id}`} onClick={() => setEdited(user)}>
              Edit
            </Button>
          </li>
        )}
      </LoadedList>
      <More pages={pages} />
      {isAdding && <AddUser roles={names} onClose={() => setIsAdding(false)} />}
      {edited && <EditUser user={edited} roles={names} onClose={() => setEdited(undefined)} />}
    </Section>
  );
}

function AddUser({ roles, onClose }: { roles: string[]; onClose: () => void }) {
  const [id, setId] = useState('');
  const [role, setRole] = useState(roles.includes('member') ? 'member' : '');
  const add = useAction(() => api.post('/users', { body: { id: id.trim(), role } }));
  const blank = !role && 'Choose one';
  if (add.data)
    return (
      <InfoDialog title={`${add.data.id} is added`} showsSecret onClose={onClose}>
        <Copyable label="Token" value={add.data.token} hint="They sign in with it. It is shown only this once." />
      </InfoDialog>
    );
  return (
    <ActionDialog title="Add a user" label="Add" action={add} onClose={onClose}>
      <ExactField label="User id" hint="It cannot be changed later." required value={id} onChange={setId} />
      <SelectField label="Role" required blank={blank} options={roles} value={role} onChange={setRole} />
    </ActionDialog>
  );
}

function EditUser({ user, roles, onClose }: { user: Account; roles: string[]; onClose: () => void }) {
  const isMe = useMe().id === user.id;
  const before = {
    cost: String(user.dailyBudget?.maxCostUsd ?? ''),
    tokens: String(user.dailyBudget?.maxTokens ?? ''),
  };
  const [role, setRole] = useState(user.role);
  const [cost, setCost] = useState(before.cost);
  const [tokens, setTokens] = useState(before.tokens);
  const cap = { maxCostUsd: cost ? Number(cost) : undefined, maxTokens: tokens ? Number(tokens) : undefined };
  const changes = {
    ...(role !== user.role && { role }),
    ...((cost !== before.cost || tokens !== before.tokens) && { dailyBudget: cost || tokens ? cap : null }),
  };
  const save = useAction(() => api.patch('/users/:id', { params: { id: user.id }, body: changes }), onClose);
  return (
    <ActionDialog title={`Edit ${user.id}`} label="Save" action={save} onClose={onClose}>
      {user.id !== 'admin' && <SelectField label="Role" required options={roles} value={role} onChange={setRole} />}
      {isMe && role !== 'admin' && <Notice tone="warn">You will no longer be an admin, and cannot undo this.</Notice>}
      <div className="columns settings-pair">
        <ExactField label="Dollars a day" type="number" min={0} step="any" value={cost} onChange={setCost} />
        <ExactField label="Tokens a day" type="number" min={1} value={tokens} onChange={setTokens} />
      </div>
      <p className="muted small">
        A cap here takes the place of the role's. With both empty, the role's holds. Changes also reach the jobs that
        are running.
      </p>
    </ActionDialog>
  );
}
