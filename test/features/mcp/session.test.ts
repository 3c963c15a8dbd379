import { expect, jest, test } from '@jest/globals';
import { createSession } from '../../../src/features/mcp/session.ts';
import { startOutside } from '../../support/outside.ts';

test('a session over HTTP reports its close once, though it is retired in answer', async () => {
  const outside = await startOutside();
  const address = { url: outside.settings().mcpServers.outside.url, headers: {}, fetch };
  const onClose = jest.fn(() => session.retire());
  const session = createSession({ address, timeout: 60_000, onToolsChanged() {}, onClose });
  await session.open().then(session.close).finally(outside.stop);
  expect(onClose).toHaveBeenCalledTimes(1);
});
