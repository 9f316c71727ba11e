import { Link } from 'wouter';
import { path } from '../ui/links.js';
import { Status } from '../ui/states.js';
import { Text } from '../ui/text.js';
import { useJob } from './queries.js';

/** Another job, by its agent's name and with its status. */
export function JobLink({ id }: { id: string }) {
  const job = useJob(id).data;
  return (
    <span className="row">
      <Link href={path`/jobs/${id}`}>
        <Text>{job?.agent ?? id}</Text>
      </Link>
      {job && <Status>{job.status}</Status>}
    </span>
  );
}
