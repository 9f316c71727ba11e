import { Link } from 'wouter';
import { ApiError } from '../api/client.js';
import { path } from '../ui/links.js';
import { Text } from '../ui/text.js';
import { useJob } from './queries.js';
import { JobStatus } from './status.js';

/** Another job, by its agent's name and with its status. */
export function JobLink({ id }: { id: string }) {
  const { data: job, error } = useJob(id);
  // The API does not say which, so as not to reveal another user's job.
  if (error instanceof ApiError && error.code === 'unknown_job')
    return <span className="muted">A job that was deleted, or that you may not read</span>;
  return (
    <span className="row">
      <Link href={path`/jobs/${id}`}>
        <Text>{job?.agent ?? 'Open the job'}</Text>
      </Link>
      {job && <JobStatus job={job} />}
    </span>
  );
}
