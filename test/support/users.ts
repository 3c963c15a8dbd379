import { createClient } from '../../src/client/index.ts';
import { beginRun } from './app.ts';

/** Adds a user with a token. The result calls operations and starts scripted runs as that user. */
export async function addUser(app, name, role, scopes = null) {
  await app.call('users.create', { name, role, scopes });
  return signIn(app, { user: name });
}

export async function signIn(app, request) {
  const { token, id, user } = await app.call('tokens.create', request);
  const client = createClient({ url: app.url, token });
  return {
    name: user,
    token,
    tokenId: id,
    client,
    call: (operation, input = {}) => client.call(operation, input),
    begin: (steps, options) => beginRun(app.model, client, steps, options),
  };
}
