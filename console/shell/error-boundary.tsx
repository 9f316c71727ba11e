import { Component, type ReactNode } from 'react';
import { Button } from '../ui/controls.js';
import { Page } from '../ui/layout.js';
import { Notice } from '../ui/states.js';

interface Props {
  /** The current location. A change of location clears the error. */
  at: string;
  children: ReactNode;
}

/** A page can fail to load after an upgrade, when the files that this tab knows of are gone. */
export class ErrorBoundary extends Component<Props, { hasFailed: boolean }> {
  override state = { hasFailed: false };

  static getDerivedStateFromError() {
    return { hasFailed: true };
  }

  override componentDidUpdate({ at }: Props): void {
    if (at !== this.props.at && this.state.hasFailed) this.setState({ hasFailed: false });
  }

  override render(): ReactNode {
    if (!this.state.hasFailed) return this.props.children;
    return (
      <Page title="This page could not be shown" narrow>
        <Notice tone="bad" role="alert">
          The server may be down, or Longwatch may have been upgraded since this tab was opened.
        </Notice>
        <div>
          <Button onClick={() => location.reload()}>Reload</Button>
        </div>
      </Page>
    );
  }
}
