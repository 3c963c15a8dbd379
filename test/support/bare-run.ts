// A run's real store, turns and tools, stepped by hand in place of the workflow, so that a test chooses the order.

import { pino } from 'pino';
import { claimRun } from '../../src/activities/claim.ts';
import { withLease } from '../../src/activities/lease.ts';
import { createHooks } from '../../src/core/hooks.ts';
import { createStore } from '../../src/core/journal/index.ts';
import { openSqlite } from '../../src/core/journal/sqlite.ts';
import { createModels } from '../../src/core/model/models.ts';
import { openProvider } from '../../src/core/model/providers/index.ts';
import { ModelSettings } from '../../src/core/model/settings.ts';
import { createTurnTaker } from '../../src/core/model/turn.ts';
import { RetryLater } from '../../src/core/run/lease.ts';
import { failRun } from '../../src/core/run/lifecycle.ts';
import { Problem } from '../../src/core/run/problem.ts';
import { TURN_STEP } from '../../src/core/run/step-claims.ts';
import { nextStep } from '../../src/core/run/steps.ts';
import { coreTools } from '../../src/core/tools/builtin/index.ts';
import { createCatalog, fixedSource } from '../../src/core/tools/catalog.ts';
import { offeredTools, planCall } from '../../src/core/tools/offer.ts';
import { createCallRunner } from '../../src/core/tools/runner.ts';
import { openWorkspaces } from '../../src/core/workspace/workspace.ts';
import { runSetup } from './run-setup.ts';

const log = pino({ enabled: false });

export async function openBench(folder, model, tools = []) {
  const store = createStore(await openSqlite(':memory:', {}), (text) => text);
  const hooks = createHooks();
  const workspaces = await openWorkspaces({ folder: `${folder}/workspace`, home: folder, locks: store.locks, hooks });
  const models = createModels(
    ModelSettings.parse({}),
    await openProvider({ ANTHROPIC_BASE_URL: model.url, ANTHROPIC_API_KEY: 'test' }, store.redact),
  );
  const catalog = createCatalog({});
  const services = { store, workspaces, models, catalog, hooks };
  catalog.add(coreTools(services));
  catalog.add(fixedSource('Test tools.', tools));
  const takeTurn = createTurnTaker({
    ...services,
    sections: [],
    offeredTools: (state) => offeredTools(catalog, state),
    planCall: (state, use) => planCall(catalog, state, use),
  });
  const runCall = createCallRunner(services);
  let count = 0;

  async function begin(steps, setup = {}) {
    const script = model.script(steps);
    const id = `run_${++count}`;
    await store.journal.create(id, runSetup(id, { goal: script.goal, limits: { turns: 1000, usd: 1000 }, ...setup }));

    const update = (decide) => store.journal.update(id, decide);
    const claim = (at, fresh) =>
      claimRun(
        { store, engine: { isOpenExecution: async () => true } },
        { runId: id, execution: `execution ${++count}`, at, fresh },
      );
    await claim(0, true);

    return Object.assign(script, {
      id,
      update,
      state: () => store.journal.read(id),
      reset: (at) => claim(at, false),
      /** Does what the workflow would do next. `crashAt` loses that write to the journal, and all after it. */
      async step({ crashAt = Infinity, worker } = {}) {
        if ((await store.journal.read(id)).execution === null) await claim(0, true);
        let writes = 0;
        const { signal } = new AbortController();
        function crashing(runId, decide, options) {
          const counted = (tx) => {
            const { seq } = tx.state;
            const result = decide(tx);
            if (tx.state.seq > seq) writes += 1;
            if (writes >= crashAt) throw new RetryLater('Crashed.');
            return result;
          };
          return store.journal.update(runId, counted, options);
        }
        const own = { ...store, ...worker, journal: { ...store.journal, update: crashing } };
        const state = await store.journal.read(id);
        const step = nextStep(state);
        const attempt = { runId: id, execution: state.execution, number: 1, cancelled: signal, workerStopping: signal };
        const leased = (name, work) => withLease({ store: own, log }, { ...attempt, step: name }, work);
        try {
          if (step.kind === 'think') await leased(TURN_STEP, takeTurn);
          if (step.kind === 'act') await leased(step.calls[0].id, (lease) => runCall(lease, step.calls[0].id));
        } catch (error) {
          if (error instanceof Problem) await update((tx) => failRun(tx, { code: error.code, message: error.message }));
          else if (!(error instanceof RetryLater)) throw error;
        }
        return step;
      },
    });
  }

  return { store, models, begin, root: workspaces.shared.root, workspace: workspaces.shared };
}
