import Anthropic from '@anthropic-ai/sdk';
import { loadConfig } from '@anthropic-ai/sdk/core/credentials';
import type { Dispatcher } from 'undici';
import { messageOf } from '../../../run/problem.ts';
import { createTransport } from './transport.ts';

const WORKSPACE_HEADER = 'anthropic-workspace-id';
const SECRET_HEADER = /auth|token|key|secret|passw|credential|cookie|workspace/;

export interface ModelApi {
  client: Anthropic;
  /** Why no model can be reached, where none can. */
  missing: string | undefined;
  /** Whether the operator named the server, which then may have no Models API. */
  hasOwnUrl: boolean;
}

const read = (env: NodeJS.ProcessEnv, name: string): string | undefined => env[name]?.trim() || undefined;

/** ANTHROPIC_CUSTOM_HEADERS has a `name: value` on each line. */
function customHeaders(env: NodeJS.ProcessEnv): Record<string, string> {
  const lines = (env.ANTHROPIC_CUSTOM_HEADERS ?? '').matchAll(/^(.+?):(.*)$/gm);
  return Object.fromEntries([...lines].map(([, name = '', value = '']) => [name.trim().toLowerCase(), value.trim()]));
}

export function modelSecrets(env: NodeJS.ProcessEnv): (string | undefined)[] {
  const variables = ['API_KEY', 'AUTH_TOKEN', 'IDENTITY_TOKEN', 'WORKSPACE_ID'];
  const headers = Object.entries(customHeaders(env)).filter(([name]) => SECRET_HEADER.test(name));
  return [
    ...variables.map((name) => read(env, `ANTHROPIC_${name}`)),
    ...headers.map(([, value]) => value.replace(/^(Bearer|Basic) +/i, '')),
  ];
}

/** A token that the SDK obtains is in no variable, so it is caught for redaction as it is first sent. */
function reportingTokens(transport: typeof fetch, onToken: (token: string) => void): typeof fetch {
  let known: string | undefined;
  return (url, init) => {
    const token = new Headers(init?.headers).get('authorization')?.replace(/^Bearer /, '');
    if (token && token !== known) onToken(token);
    known = token;
    return transport(url, init);
  };
}

/**
 * Credentials are taken in the SDK's order: the key, the token, then federation or a profile, which the SDK resolves
 * and renews. The first two are handed to it, because it knows only `process.env`, and a host program may give another.
 */
export async function openModelApi(
  env: NodeJS.ProcessEnv,
  dispatcher: Dispatcher,
  onToken: (token: string) => void = () => {},
): Promise<ModelApi> {
  const apiKey = read(env, 'ANTHROPIC_API_KEY') ?? null;
  const authToken = apiKey ? null : (read(env, 'ANTHROPIC_AUTH_TOKEN') ?? null);
  const baseURL = read(env, 'ANTHROPIC_BASE_URL') ?? null;
  const custom = customHeaders(env);
  const transport = createTransport(dispatcher);

  function open(headers: Record<string, string | null | undefined>, missing?: string): ModelApi {
    const client = new Anthropic({
      apiKey,
      authToken,
      baseURL,
      defaultHeaders: { ...headers, ...custom },
      fetch: apiKey || authToken ? transport : reportingTokens(transport, onToken),
      // Temporal does the retrying, so that it is durable and visible.
      maxRetries: 0,
      openTelemetry: false,
    });
    return { client, missing, hasOwnUrl: baseURL !== null };
  }

  if (apiKey || authToken) return open({ [WORKSPACE_HEADER]: read(env, 'ANTHROPIC_WORKSPACE_ID') });
  try {
    if ((await loadConfig()) || custom.authorization || custom['x-api-key']) return open({});
  } catch (error) {
    return open({}, `Anthropic's profile cannot be used: ${messageOf(error).replace(/\.$/, '')}`);
  }
  // A local server may want no credentials.
  if (baseURL) return open({ authorization: null });
  return open({}, 'ANTHROPIC_API_KEY is not set, and there is no token or profile');
}
