import { ApplicationFailure, continueAsNew, sleep, workflowInfo } from '@temporalio/workflow';
import type { Position, Step, StepOf } from '../core/run/protocol.ts';
import type { Ending } from '../core/run/run.ts';
import { childStarter } from './children.ts';
import { openMailbox } from './mailbox.ts';
import { askModel, endRun, readJournal, runTools } from './run-activities.ts';

/** About 170 turns. A short history keeps replay, after a restart or a move to another worker, quick. */
const MOST_HISTORY_EVENTS = 1200;

/**
 * One run. Each turn asks the model and runs the calls it makes, until it calls `complete`.
 *
 * The workflow holds control and nothing else. Prompts, replies and results are in the journal, and each
 * activity answers with the next step, so an execution can take up any run from its id alone.
 */
export async function agentRun(start: { at: Position }): Promise<Ending> {
  const mailbox = openMailbox();
  const startChildren = childStarter();
  let step: Step = { kind: 'read', at: start.at };

  for (;;) {
    try {
      if (step.kind === 'read') step = await mailbox.collect(readJournal, step);
      if (step.kind === 'think') step = await askModel(step);
      while (step.kind === 'act') step = await runTools(step);
      if (step.kind === 'wait') step = await startChildren(step).then(mailbox.waitForNews);
    } catch (error) {
      step = await endRun(step, error);
    }

    if (step.kind === 'end') {
      // A follow-up message or a resume may have arrived as the run ended. If so, the run continues.
      if (!(await mailbox.hasNews())) return close(step);
      step = { kind: 'read', at: step.at };
    }

    if (workflowInfo().historyLength > MOST_HISTORY_EVENTS && (await mailbox.mayHandOver())) {
      await continueAsNew<typeof agentRun>({ at: step.at });
    }
  }
}

/** Ends the workflow as the run ended, so that Temporal UI shows it as Completed, Failed or Canceled. */
async function close({ status, error }: StepOf<'end'>): Promise<Ending> {
  if (error) throw ApplicationFailure.nonRetryable(error.message, error.code);
  // The journal can record a cancel before Temporal delivers it. The cancel interrupts this sleep.
  if (status === 'cancelled') await sleep('5s');
  return status;
}
