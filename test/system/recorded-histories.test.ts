import { readdirSync, readFileSync } from 'node:fs';
import { expect, test } from '@jest/globals';
import { DefaultLogger, Runtime, Worker } from '@temporalio/worker';

Runtime.install({
  logger: new DefaultLogger('ERROR'),
  telemetryOptions: { logging: { filter: { core: 'ERROR', other: 'ERROR' } } },
});
const FOLDER = 'test/fixtures/histories';
const recorded = readdirSync(FOLDER).map((file) => ({
  workflowId: file,
  history: JSON.parse(readFileSync(`${FOLDER}/${file}`, 'utf8')),
}));

async function failuresIn(histories) {
  const failures = [];
  for await (const { workflowId, error } of Worker.runReplayHistories(
    { workflowBundle: { codePath: 'dist/workflows.bundle.js' } },
    histories,
  )) {
    if (error) failures.push(`${workflowId}: ${error.message}`);
  }
  return failures;
}

test('recorded histories replay against the current workflow code, and one that it could not have made does not', async () => {
  const parked = recorded.find(({ workflowId }) => workflowId.endsWith('parked-on-approval.json'));
  const altered = {
    workflowId: 'altered',
    history: JSON.parse(JSON.stringify(parked.history).replace('"askModel"', '"think"')),
  };
  expect(await failuresIn([...recorded, altered])).toEqual([expect.stringMatching(/^altered: .*determinism/i)]);
});
