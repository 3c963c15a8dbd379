import { expect, test } from '@jest/globals';
import { createShutdown } from '../../src/server/shutdown.ts';

test('a step of the shutdown that fails is reported, and leaves nothing else running', async () => {
  const stopped = [];
  const shutdown = createShutdown();
  shutdown.add(() => stopped.push('Temporal'));
  shutdown.add(() => Promise.reject(new Error('A server would not close.')));
  shutdown.add(() => stopped.push('the API'));
  await expect(Promise.all([shutdown.run(), shutdown.run()])).rejects.toThrow('would not close');
  expect(stopped).toEqual(['the API', 'Temporal']);
});
