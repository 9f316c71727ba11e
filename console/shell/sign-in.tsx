import { useMutation } from '@tanstack/react-query';
import { useEffect, useState } from 'react';
import { useLocation } from 'wouter';
import { clearCache, ME, queries } from '../api/hooks.js';
import { api } from '../api/client.js';
import { Button, Form, TextField } from '../ui/controls.js';
import { Failure } from '../ui/states.js';
import { Brand } from './frame.js';

/** A link's code is in the fragment, which no server or proxy logs. It leaves the address bar as soon as it is read. */
function takeCode(): string | undefined {
  const code = location.pathname === '/signin' && location.hash.slice(1);
  if (code) history.replaceState(null, '', '/signin');
  return code || undefined;
}

/** Shown in place of the requested page, which opens after sign-in. */
export function SignIn() {
  const [at, go] = useLocation();
  const [token, setToken] = useState('');
  const { mutate, error, isPending } = useMutation({
    mutationFn: (proof: { token: string } | { code: string }) => api.post('/session', { body: proof }),
    async onSuccess(user) {
      // A request that started before the cookie was set would report that nobody is signed in.
      await queries.cancelQueries({ queryKey: ME });
      clearCache();
      queries.setQueryData(ME, user);
      if (at === '/signin') go('/', { replace: true });
    },
  });
  useEffect(() => {
    document.title = 'Sign in · Longwatch';
    const redeem = () => {
      const code = takeCode();
      if (code) mutate({ code });
    };
    redeem();
    addEventListener('hashchange', redeem);
    return () => removeEventListener('hashchange', redeem);
  }, [mutate]);

  return (
    <main className="sign-in">
      <Brand />
      <Form className="card stack" onSubmit={() => mutate({ token: token.trim() })}>
        <h1>Sign in</h1>
        <Failure error={error} />
        <TextField
          label="Your token"
          type="password"
          autoComplete="current-password"
          required
          value={token}
          onChange={setToken}
        />
        <Button type="submit" look="primary" disabled={isPending}>
          Sign in
        </Button>
      </Form>
      <p className="muted small">
        Or open a one-time link: <code>npx longwatch console</code> prints one.
      </p>
    </main>
  );
}
