/** The name of the workflow's loop that makes one call for an MCP client. */
export const GATEWAY_LOOP = 'gateway';
