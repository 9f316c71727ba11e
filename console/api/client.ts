// The console reaches the server only through the public HTTP API. The browser adds the session cookie.
import { ApiClient, ApiError, type ApiRequest } from '../../client/kernel/http/api-client.js';
import { createFlag } from '../ui/flag.js';

export { ApiError };

/** Whether the last read found the server down. The page may then be out of date. */
export const offline = createFlag();

/** Whether the server, or something that it needs, is down. The same request may work later. */
export function isUnavailable({ status }: ApiError): boolean {
  return status === 0 || (status >= 502 && status <= 504);
}

class ConsoleApi extends ApiClient {
  protected override async request(request: ApiRequest): Promise<unknown> {
    try {
      const result = await super.request(request);
      offline.set(false);
      return result;
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      const isRead = request.method === 'get';
      if (isRead) offline.set(isUnavailable(error));
      if (error.code === 'server_unreachable')
        error.message = `the server did not answer${isRead ? '' : ', so this may or may not have been done'}.`;
      throw error;
    }
  }
}

export const api = new ConsoleApi(() => ({ url: '' }));
