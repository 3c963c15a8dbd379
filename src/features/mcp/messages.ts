import type { JSONRPCErrorResponse, RequestId } from '@modelcontextprotocol/client';

export const LARGEST_MESSAGE = 64 * 2 ** 20;

/** Error codes of our own: a response stream ended with no response, or the response was too large to read. */
export const CUT_OFF = -31_999;
export const TOO_LARGE = -31_998;

export function cutOff(id: RequestId): JSONRPCErrorResponse {
  return { jsonrpc: '2.0', id, error: { code: CUT_OFF, message: 'the connection was lost' } };
}

export function tooLarge(id: RequestId): JSONRPCErrorResponse {
  const message = `the server answered with more than ${LARGEST_MESSAGE / 2 ** 20} MB, which is too large to read`;
  return { jsonrpc: '2.0', id, error: { code: TOO_LARGE, message } };
}
