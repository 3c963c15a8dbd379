import { createDispatcher } from '../../network/dispatcher.ts';
import type { Redactor } from '../../run/text.ts';
import { openModelApi } from './anthropic/client.ts';
import { anthropicProvider } from './anthropic/provider.ts';
import type { ModelProvider } from './provider.ts';

export { modelSecrets } from './anthropic/client.ts';

/** The provider of every model but the scripted one. `redact` learns each token that it obtains. */
export async function openProvider(env: NodeJS.ProcessEnv, redact: Redactor): Promise<ModelProvider> {
  return anthropicProvider(await openModelApi(env, createDispatcher(env), (token) => redact.add(token, 'obtained')));
}
