import { APIError } from '@anthropic-ai/sdk';
import { messageOf } from '../../../run/problem.ts';
import { oneLine } from '../../../run/text.ts';
import type { Fault } from '../provider.ts';

/** An error inside a stream has a type and no status. */
const STATUS_OF_TYPE: Record<string, number> = {
  invalid_request_error: 400,
  authentication_error: 401,
  billing_error: 402,
  permission_error: 403,
  not_found_error: 404,
  request_too_large: 413,
  rate_limit_error: 429,
};

const LASTING: Record<number, [code: string, lead: string]> = {
  401: ['model_auth', 'The model API refused the key. Check ANTHROPIC_API_KEY, or the token or profile in use.'],
  402: ['model_spend_limit', 'The model API reports a billing problem.'],
  403: ['model_auth', 'The key may not use this model.'],
  404: ['model_not_found', 'The model API does not know this model or address.'],
};

function retryAfterMs(headers: Headers | undefined): number | undefined {
  const after = headers?.get('retry-after') ?? '';
  const candidates = [
    Number.parseFloat(headers?.get('retry-after-ms') ?? ''),
    after ? Number(after) * 1000 : Number.NaN,
    Date.parse(after) - Date.now(),
  ];
  return candidates.find(Number.isFinite);
}

export function classify(error: unknown): Fault {
  // An error that the API did not send is a cut connection or a garbled stream.
  if (!(error instanceof APIError))
    return { kind: 'passing', rateLimit: false, message: oneLine(messageOf(error), 500) };
  const message = oneLine(error.message, 500);
  const status: number = error.status ?? STATUS_OF_TYPE[error.type ?? ''] ?? 500;
  const advice = error.status === undefined ? null : error.headers?.get('x-should-retry');

  if (/spend_limit_reached|reached your specified|credit balance/.test(error.message)) {
    return {
      kind: 'lasting',
      code: 'model_spend_limit',
      message: `A spend limit at the model API is reached. ${message}`,
    };
  }
  if (advice === 'true' || (advice !== 'false' && (status >= 500 || [408, 409, 429].includes(status)))) {
    return { kind: 'passing', rateLimit: status === 429, retryAfterMs: retryAfterMs(error.headers), message };
  }
  if (status === 413 || /prompt is too long|context (window|length|size)|json_values_limit/i.test(message)) {
    const [, sent, most] = /(\d+) tokens > (\d+)/.exec(message) ?? [];
    return { kind: 'overflow', excessTokens: most ? Number(sent) - Number(most) : undefined, message };
  }
  // No one image is at fault here, and a compaction takes out the old ones.
  if (status === 400 && /too many images/i.test(message)) return { kind: 'overflow', excessTokens: 0, message };
  if (status === 400 && /bound to a different|signature|thinking.*cannot be modified/i.test(message)) {
    return { kind: 'repairable', drop: 'thinking', message };
  }
  if (status === 400 && /media_processing|image|pdf|document/i.test(message)) {
    return { kind: 'repairable', drop: 'media', message };
  }
  const [code, lead] = LASTING[status] ?? ['model_request', 'The model API refused the request.'];
  return { kind: 'lasting', code, message: `${lead} ${message}` };
}
