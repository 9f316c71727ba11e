import { Download } from 'lucide-react';
import { useEffect, useState } from 'react';
import type { Job } from '../../core/kernel/jobs/jobs.js';
import type { FileInfo } from '../../core/workspace/tree.js';
import { refetch, useApi, usePages } from '../api/hooks.js';
import { InfoDialog } from '../ui/dialogs.js';
import { Button } from '../ui/controls.js';
import { Section } from '../ui/layout.js';
import { fileSize } from '../ui/numbers.js';
import { Failure, Loaded, More } from '../ui/states.js';
import { Block, Text } from '../ui/text.js';
import { slice, visible } from '../../core/kernel/base/text.js';

const MAX_CHARS = 200_000;

export function Files({ job }: { job: Job }) {
  const pages = usePages('/jobs/:id/files', { params: { id: job.id }, query: { limit: 30 } });
  const [shown, setShown] = useState<FileInfo>();
  useEffect(() => refetch('/jobs/:id/files', { id: job.id }), [job.id, job.endedAt]);

  const files = pages.data?.filter(({ kind }) => kind !== 'folder') ?? [];
  if (files.length === 0 && !pages.hasNextPage && !pages.error) return null;
  return (
    <Section title="Files">
      <Failure error={pages.error} />
      <ul className="plain stack jobs-plain small">
        {files.map((file) => (
          <li key={file.path} className="line jobs-pair">
            <button type="button" className="jobs-link" onClick={() => setShown(file)}>
              <Text exact>{file.path}</Text>
            </button>
            <span className="muted number">{file.kind === 'link' ? 'Link' : fileSize(file.size)}</span>
          </li>
        ))}
      </ul>
      <More pages={pages} />
      {shown && <FileDialog jobId={job.id} file={shown} onClose={() => setShown(undefined)} />}
    </Section>
  );
}

function FileDialog({ jobId, file, onClose }: { jobId: string; file: FileInfo; onClose: () => void }) {
  const read = useApi('/jobs/:id/files/content', { params: { id: jobId }, query: { path: file.path }, every: false });
  return (
    <InfoDialog title={visible(file.path)} onClose={onClose}>
      <Loaded read={read}>
        {({ encoding, content, kind, size }) => (
          <>
            {kind === 'link' && <p className="muted">It is a link to:</p>}
            {encoding === 'utf8' && (
              <div className="jobs-document" role="group" aria-label="Content" tabIndex={0}>
                <Block>{slice(content, 0, MAX_CHARS)}</Block>
              </div>
            )}
            {encoding !== 'utf8' && <p className="muted">It is not text, so it cannot be shown here.</p>}
            {encoding === 'utf8' && content.length > MAX_CHARS && <p className="muted">This is only its start.</p>}
            {kind !== 'link' && (
              <div>
                <Button icon={Download} onClick={() => download(file.path, content, encoding)}>
                  Download {fileSize(size)}
                </Button>
              </div>
            )}
          </>
        )}
      </Loaded>
    </InfoDialog>
  );
}

function download(path: string, content: string, encoding: string): void {
  const bytes = encoding === 'utf8' ? content : Uint8Array.from(atob(content), (byte) => byte.charCodeAt(0));
  const link = document.createElement('a');
  // With this type, a browser never shows a model's HTML as a page of the console.
  link.href = URL.createObjectURL(new Blob([bytes], { type: 'application/octet-stream' }));
  link.download = visible(path.split('/').at(-1) ?? path);
  link.click();
  URL.revokeObjectURL(link.href);
}
