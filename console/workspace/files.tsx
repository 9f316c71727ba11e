import { useEffect, useState } from 'react';
import type { Job } from '../../core/kernel/jobs/jobs.js';
import type { FileInfo } from '../../core/workspace/tree.js';
import { refetch, useApi, usePages } from '../api/hooks.js';
import { InfoDialog } from '../ui/dialogs.js';
import { Section } from '../ui/layout.js';
import { Loaded, More } from '../ui/states.js';
import { Block, Text } from '../ui/text.js';
import { slice, visible } from '../../core/kernel/base/text.js';

const MAX_CHARS = 200_000;

function sizeOf(bytes: number): string {
  if (bytes < 1000) return `${bytes} B`;
  return bytes < 1e6 ? `${(bytes / 1000).toFixed(1)} kB` : `${(bytes / 1e6).toFixed(1)} MB`;
}

export function Files({ job }: { job: Job }) {
  const pages = usePages('/jobs/:id/files', { params: { id: job.id }, query: { limit: 30 } });
  const [shown, setShown] = useState<FileInfo>();
  useEffect(() => refetch('/jobs/:id/files', { id: job.id }), [job.id, job.endedAt]);

  const files = pages.data?.filter(({ kind }) => kind !== 'folder') ?? [];
  if (files.length === 0 && !pages.hasNextPage) return null;
  return (
    <Section title="Files">
      <ul className="plain stack jobs-plain small">
        {files.map((file) => (
          <li key={file.path} className="line jobs-pair">
            <button type="button" className="jobs-link" onClick={() => setShown(file)}>
              <Text exact>{file.path}</Text>
            </button>
            <span className="muted number">{file.kind === 'link' ? 'Link' : sizeOf(file.size)}</span>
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
            {(encoding !== 'utf8' || content.length > MAX_CHARS) && (
              <p className="muted">
                {encoding === 'utf8' ? 'This is its start.' : 'It is not text.'} <code>longwatch files</code> gets all{' '}
                {sizeOf(size)} of it.
              </p>
            )}
          </>
        )}
      </Loaded>
    </InfoDialog>
  );
}
