import { chmodSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, afterEach, beforeEach, expect, jest, test } from '@jest/globals';
import { modelSecrets, openModelApi } from '../../src/core/model/providers/anthropic/client.ts';
import { createDispatcher } from '../../src/core/network/dispatcher.ts';
import { cleanEnv } from '../support/app.ts';
import { scratchFolder, writeFiles } from '../support/helpers.ts';
import { startProxy } from '../support/proxy.ts';
import { useReceiver } from '../support/receiver.ts';

const json = (body) => (response) =>
  response.writeHead(200, { 'content-type': 'application/json' }).end(JSON.stringify(body));
const api = await useReceiver({
  '/v1/models/any': json({}),
  '/v1/oauth/token': json({ access_token: 'exchanged', token_type: 'Bearer', expires_in: 3600 }),
});
const proxy = await startProxy();
proxy.ports['model.test'] = api.port;
afterAll(proxy.stop);

// The SDK looks for a profile in `process.env`.
beforeEach(() => void jest.replaceProperty(process, 'env', cleanEnv()));
afterEach(() => jest.restoreAllMocks());

let obtained;
function open(env) {
  obtained = [];
  Object.assign(process.env, env);
  return openModelApi(process.env, createDispatcher(process.env), (token) => obtained.push(token));
}

async function headersSentWith(env) {
  const { client, missing } = await open({ ANTHROPIC_BASE_URL: api.url, ...env });
  expect(missing).toBeUndefined();
  await client.models.retrieve('any');
  const { headers } = api.requests.at(-1);
  return [headers.authorization, headers['anthropic-workspace-id']];
}

const federation = { ANTHROPIC_ORGANIZATION_ID: 'o', ANTHROPIC_FEDERATION_RULE_ID: 'r', ANTHROPIC_IDENTITY_TOKEN: 'i' };

test.each([
  [{ ANTHROPIC_API_KEY: 'key', ANTHROPIC_AUTH_TOKEN: 'token' }, 'Bearer key', undefined],
  [{ ANTHROPIC_API_KEY: '', ANTHROPIC_AUTH_TOKEN: 'token\n', ANTHROPIC_WORKSPACE_ID: '' }, 'Bearer token', undefined],
  [{ ANTHROPIC_API_KEY: 'key', ANTHROPIC_WORKSPACE_ID: 'one' }, 'Bearer key', 'one'],
  [{ ANTHROPIC_API_KEY: 'key', ANTHROPIC_CUSTOM_HEADERS: 'Anthropic-Workspace-Id: two' }, 'Bearer key', 'two'],
  [{ ANTHROPIC_CUSTOM_HEADERS: 'X-Team: blue\nAuthorization: Basic a:b' }, 'Basic a:b', undefined],
  [federation, 'Bearer exchanged', undefined],
  [{}, undefined, undefined],
])('%j sends %s', async (env, authorization, workspace) => {
  expect(await headersSentWith(env)).toEqual([authorization, workspace]);
});

test('a profile is used, with its workspace, and its token is reported for redaction', async () => {
  const folder = scratchFolder();
  writeFiles(folder, {
    'configs/default.json': JSON.stringify({ authentication: { type: 'user_oauth' }, workspace_id: 'three' }),
    'credentials/default.json': JSON.stringify({ type: 'oauth_token', access_token: 'signed-in' }),
  });
  chmodSync(join(folder, 'credentials/default.json'), 0o600);
  expect(await headersSentWith({ ANTHROPIC_CONFIG_DIR: folder })).toEqual(['Bearer signed-in', 'three']);
  expect(obtained).toEqual(['signed-in']);
});

test('a key passes through a proxy', async () => {
  const env = { ANTHROPIC_API_KEY: 'key', ANTHROPIC_BASE_URL: 'http://model.test', http_proxy: proxy.url };
  expect([(await headersSentWith(env))[0], proxy.asked]).toEqual(['Bearer key', ['GET model.test']]);
});

test.each(['http', 'https'])("over %s, a proxy's refusal is told as one", async (scheme) => {
  const env = { ANTHROPIC_BASE_URL: `${scheme}://model.test`, http_proxy: `http://ada:wrong@${proxy.host}` };
  await expect(headersSentWith(env)).rejects.toThrow(/Proxy.*407/);
});

test('with no credentials, or a profile that is not there, the reason is given', async () => {
  expect((await open({})).missing).toContain('ANTHROPIC_API_KEY is not set');
  expect((await open({ ANTHROPIC_PROFILE: 'gone' })).missing).toContain('gone.json does not exist');
});

test('tokens and the headers that carry them are secrets', () => {
  const env = { ANTHROPIC_AUTH_TOKEN: 'a ', ANTHROPIC_CUSTOM_HEADERS: 'Authorization: Bearer b\nX-Team: blue' };
  expect(modelSecrets(env).filter(Boolean)).toEqual(['a', 'b']);
});
