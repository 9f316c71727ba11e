import { Check, Copy } from 'lucide-react';
import { useRef, useState, type ReactNode } from 'react';
import { Button, Field } from '../ui/controls.js';
import './settings.css';

export function Copyable({ label, hint, value }: { label: string; hint?: ReactNode; value: string }) {
  const input = useRef<HTMLInputElement>(null);
  const [state, setState] = useState<'Copied' | 'Selected'>();
  async function copy() {
    input.current?.focus();
    input.current?.select();
    try {
      await navigator.clipboard.writeText(value);
      setState('Copied');
    } catch {
      // Without HTTPS there is no `navigator.clipboard`.
      setState(document.execCommand('copy') ? 'Copied' : 'Selected');
    }
  }
  return (
    <Field label={label} hint={hint}>
      {(props) => (
        <div className="split centred settings-copy">
          <input {...props} ref={input} className="mono" readOnly value={value} onFocus={(e) => e.target.select()} />
          <Button icon={state === 'Copied' ? Check : Copy} aria-live="polite" onClick={() => void copy()}>
            {state ?? 'Copy'}
          </Button>
        </div>
      )}
    </Field>
  );
}
