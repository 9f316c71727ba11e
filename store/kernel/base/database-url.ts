import { codeOf, LongwatchError, messageOf } from '../../../core/kernel/base/errors.js';

const SSL_MODES = ['disable', 'allow', 'prefer', 'require', 'verify-ca', 'verify-full'];

/** Parses a URL's parameters. It rejects TLS settings that the driver would treat as less strict than they look. */
export function readParameters(url: string, variable: string): URLSearchParams {
  if (!/^postgres(ql)?:\/\//.test(url)) throw badUrl(variable);
  const parameters = new URLSearchParams(/\?([^#]*)/.exec(url)?.[1]);
  const mode = parameters.get('sslmode');
  if (mode !== null && !SSL_MODES.includes(mode))
    throw invalid(`${variable} has an unknown sslmode. Write one of ${SSL_MODES.join(', ')}.`);
  if (mode === 'verify-ca' && !parameters.get('sslrootcert'))
    throw invalid(`${variable} has sslmode=verify-ca and no sslrootcert. Name the CA's file, or write verify-full.`);
  return parameters;
}

/** Never quotes the URL, which holds a password. */
export function badUrl(variable: string, cause?: unknown): LongwatchError {
  if (/^E[A-Z]+$/.test(String(codeOf(cause))))
    return invalid(
      `${variable} names a file that cannot be read (${messageOf(cause)}). Correct sslrootcert, sslcert or sslkey.`,
    );
  return invalid(`${variable} is not valid. Write postgres://user:password@host:5432/database.`);
}

function invalid(message: string): LongwatchError {
  return new LongwatchError('database_unreachable', message);
}
