import type { Store } from '../journal/index.ts';
import type { Conversation } from '../run/conversation.ts';
import type { Block, CallPlan, Delta, ToolSpec } from '../run/events.ts';
import type { Lease } from '../run/lease.ts';
import { hasEnded } from '../run/run.ts';
import type { RunState } from '../run/state.ts';
import { positionOf } from '../run/steps.ts';
import { mayThink, recordReply } from '../run/turns.ts';
import type { Workspaces } from '../workspace/workspace.ts';
import { type Section, writeBriefing } from './briefing.ts';
import { compact, contextTokens, needsCompaction } from './compaction.ts';
import { mend } from './mend.ts';
import type { Models } from './models.ts';
import { type PromptSize, uncachedPrompt } from './pending-request.ts';
import type { ModelProfile } from './providers/provider.ts';
import { nextScriptedReply } from './providers/scripted.ts';
import { usableReply } from './reply.ts';
import { createEncoder, draftRequest } from './request.ts';
import { callForRun } from './retry.ts';
import { describeTimeAway, hasBeenAway } from './time-away.ts';

export interface TurnServices {
  store: Store;
  models: Models;
  workspaces: Workspaces;
  sections: Section[];
  /** The tools that a run's model sees. */
  offeredTools: (state: RunState) => ToolSpec[];
  planCall: (state: RunState, use: Block) => CallPlan;
}

/** Undefined before the first reply and after a compaction, when the API has counted nothing of the next request. */
function knownPromptSize(conversation: Conversation): PromptSize | undefined {
  const { tokens } = conversation;
  return tokens ? { cachedTokens: tokens, newTokens: Math.ceil(contextTokens(conversation) - tokens) } : undefined;
}

/** One model call for a run, if its state calls for one, with whatever must come before it. */
export function createTurnTaker(services: TurnServices): (lease: Lease) => Promise<void> {
  const { store, models, workspaces, sections, offeredTools, planCall } = services;
  const encode = createEncoder(store.attachments);

  async function brief(lease: Lease, state: RunState): Promise<void> {
    const context = { state, workspace: await workspaces.of(state.setup), shared: workspaces.shared };
    const briefing = { ...(await writeBriefing(context, sections)), tools: offeredTools(state) };
    await lease.update((tx) => tx.state.conversation.briefing ?? tx.emit('run.briefed', briefing));
  }

  async function tellOfTimeAway(lease: Lease, state: RunState): Promise<void> {
    const text = await describeTimeAway(state, await workspaces.of(state.setup), Date.now());
    await lease.update((tx) => tx.emit('notice.sent', { text, kind: 'absence' }));
  }

  async function ask(lease: Lease, profile: ModelProfile): Promise<void> {
    const asking = await lease.update((tx) => {
      if (!mayThink(tx)) return undefined;
      const { state } = tx;
      const draft = draftRequest(state, profile);
      return {
        draft,
        turn: state.turns + 1,
        saw: state.seq,
        position: positionOf(state),
        prompt: knownPromptSize(state.conversation),
        scripted: nextScriptedReply(state),
      };
    });
    if (!asking) return;
    const { draft, turn, saw, position, scripted } = asking;
    const { runId, attempt } = lease;
    const onDelta = (kind: Delta['data']['kind'], text: string): void =>
      store.feed.publish({
        runId,
        delta: { type: 'model.delta', data: { turn, attempt, kind, text: store.redact(text) } },
      });

    const { request } = draft;
    const body = await encode(draft);
    const prompt = asking.prompt ?? uncachedPrompt(body.length);
    const answer = await callForRun(models, lease, request, { body, prompt, onDelta, scripted });

    await lease.update((tx) => {
      const { state } = tx;
      const paid = { turn, model: request.model, usage: answer.usage };
      if (answer.fault) return mend(tx, answer, profile);
      if (positionOf(state) !== position) return tx.emit('model.discarded', { ...paid, reason: 'duplicate' });
      if (hasEnded(state.statusInfo.status)) return tx.emit('model.discarded', { ...paid, reason: 'interrupted' });
      const { content, calls } = usableReply(answer.content, state, planCall, store.redact);
      const { stopReason, stopDetail } = answer;
      const couldBeLonger = request.max_tokens < profile.maxTokens;
      recordReply(tx, { ...paid, saw, content, calls, stopReason, stopDetail, couldBeLonger });
    });
  }

  return async function takeTurn(lease) {
    const shared = await lease.sharedBudget();
    const state = await lease.update((tx) => (mayThink(tx, shared) ? tx.state : undefined));
    if (!state) return;
    const profile = await models.profile(state.setup.model);
    if (!state.conversation.briefing) await brief(lease, state);
    if (hasBeenAway(state, Date.now())) await tellOfTimeAway(lease, state);
    if (needsCompaction(models, profile, state)) await compact(models, lease, state, profile);
    await ask(lease, profile);
  };
}
