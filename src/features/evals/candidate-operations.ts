import { z } from 'zod';
import type { PageQuery } from '../../core/journal/pages.ts';
import { currentVersion, versionFrom } from '../../core/operations/agent-versions.ts';
import { defineOperation, Id, type OperationContext } from '../../core/operations/operation.ts';
import { PageInput, pageOf, readPage } from '../../core/operations/paging.ts';
import { actorOf, hasRole } from '../../core/run/actor.ts';
import { Name } from '../../core/run/agent.ts';
import { conflict, ifProblem, notFound, type Problem } from '../../core/run/problem.ts';
import { Share } from '../../core/run/version.ts';
import { findAgentFile } from '../../core/workspace/agents.ts';
import { decodeDocument } from '../../core/workspace/documents.ts';
import { hashAt } from '../../core/workspace/hashes.ts';
import { assertUnscoped, saveAgentSource, versionQueries } from '../versions/index.ts';
import { Comparison, compareArms } from './canary.ts';
import { isOutdated, stillAsTested } from './canary-draw.ts';
import { Candidate } from './candidate.ts';
import { candidateQueries } from './candidate-queries.ts';
import { readBaseline } from './case-files.ts';
import {
  concludeEvaluation,
  Effort,
  newEvaluationId,
  planEvaluation,
  saveBaseline,
  startCanary,
  startEvaluationWorkflow,
} from './evaluating.ts';
import { evaluationQueries } from './evaluation-queries.ts';
import { evalSettings } from './settings.ts';

const Status = Candidate.shape.status;
const OPEN: Candidate['status'][] = ['evaluating', 'passed', 'canary'];
const GOES_LIVE = "It decides which prompt and rules people's runs get.";

const candidateIdOf = (evaluationId: string): string => evaluationId.replace('eval_', 'cand_');

const OneCandidate = z.strictObject({ id: Id });

const CandidateView = Candidate.extend({
  outdated: z.boolean().describe('The agent, its model or the skills have changed since the gate, so it gets no runs.'),
  comparison: Comparison.describe('Of live runs, since it became the canary.'),
});
type CandidateView = z.infer<typeof CandidateView>;

async function getCandidate(context: OperationContext, id: string): Promise<Candidate> {
  assertUnscoped(context);
  return (await candidateQueries(context.store).find(id)) ?? Promise.reject(notFound('candidate', id));
}

async function describe(context: OperationContext, candidate: Candidate): Promise<CandidateView> {
  const outdated = OPEN.includes(candidate.status) && (await isOutdated(context, candidate));
  const comparison = compareArms(await candidateQueries(context.store).tallies(candidate.id));
  return CandidateView.parse({ ...candidate, outdated, comparison });
}

const describeById = async (context: OperationContext, id: string): Promise<CandidateView> =>
  describe(context, await getCandidate(context, id));

function wrongStatus({ status }: Candidate, action: string): Problem {
  return conflict('wrong_status', `The candidate's status is ${status}, so it cannot be ${action}.`);
}

function outdatedProblem({ agent }: Candidate): Problem {
  const message = `agents/${agent}.md, its model or the skills have changed since this candidate was proposed.`;
  return conflict('outdated', message, { hint: 'Propose it again, on top of that change.' });
}

/** The hash of the agent's file in the workspace, or null if the agent is built in. */
async function fileHashOf({ workspaces: { shared } }: OperationContext, agent: string): Promise<string | null> {
  return hashAt(shared, (await findAgentFile(shared, agent)).path);
}

async function promote(context: OperationContext, candidate: Candidate): Promise<void> {
  const { store, workspaces, caller } = context;
  if (candidate.status !== 'passed' && candidate.status !== 'canary') throw wrongStatus(candidate, 'promoted');
  const current = await currentVersion(context, candidate.agent);
  // After a crash between the two writes, the file is already the candidate's.
  if (current.version.id !== candidate.version) {
    if (!(await stillAsTested(context, candidate, current))) throw outdatedProblem(candidate);
    await saveAgentSource(context, candidate, candidate.baseFile);
  }
  const reason = `Promoted by ${caller.user}.`;
  await candidateQueries(store).change(candidate, Status.options, { status: 'promoted', reason });

  // The promoted version's scores become the baseline, unless someone has set another baseline since.
  const evaluation = await evaluationQueries(store).find(candidate.evaluationId);
  const baseline = await readBaseline(workspaces.shared, candidate.agent).catch(ifProblem);
  if (evaluation && baseline !== undefined && baseline?.evaluationId === evaluation.baseline?.evaluationId) {
    await saveBaseline(context, evaluation);
  }
}

export const candidateOperations = [
  defineOperation({
    name: 'candidates.create',
    description:
      "Propose a new version of an agent. It is evaluated, which costs money, and if it passes the gate it gets a share of new runs. An agent's proposal first waits for a person to release it.",
    route: 'POST /v1/candidates',
    status: 201,
    input: z.strictObject({
      agent: Name,
      source: z.string().max(1_000_000).describe('The whole text of the new agents/NAME.md, front matter included.'),
      note: z.string().max(10_000).default('').describe('What it changes, and on what evidence.'),
      share: Share.optional(),
      ...Effort.shape,
    }),
    output: CandidateView,
    effect: 'external',
    role: 'member',
    async handler({ agent, source, note, share, ...effort }, context) {
      assertUnscoped(context);
      const { store, caller } = context;
      const baseFile = await fileHashOf(context, agent);
      const { version: base } = await currentVersion(context, agent);
      const proposed = await versionFrom(context, base.agent, decodeDocument(Buffer.from(source), 'source'));
      if (proposed.version.id === base.id) throw conflict('no_change', 'source: this is the current version.');
      const { plan, cases } = await planEvaluation(context, proposed, effort);
      const candidate: Candidate = {
        id: candidateIdOf(plan.id),
        agent: base.agent,
        version: proposed.version.id,
        baseVersion: base.id,
        baseFile,
        status: 'evaluating',
        reason: null,
        note: store.redact(note),
        source: proposed.version.source,
        share: share ?? evalSettings(context).canaryShare,
        evaluationId: plan.id,
        proposedBy: actorOf(caller),
        needsRelease: !!caller.agent || !hasRole(caller, 'approver'),
        createdAt: plan.createdAt,
      };
      await versionQueries(store).record(base);
      await evaluationQueries(store).add({ ...plan, candidateId: candidate.id }, cases, (db) =>
        candidateQueries(store).add(db, candidate),
      );
      await startEvaluationWorkflow(context, plan);
      return describe(context, candidate);
    },
    async recall(_, context) {
      const id = candidateIdOf(newEvaluationId(context));
      return (await candidateQueries(context.store).find(id)) && describeById(context, id);
    },
  }),
  defineOperation({
    name: 'candidates.list',
    description: 'List candidate versions of agents, newest first, with how each compares in live runs.',
    route: 'GET /v1/candidates',
    input: z.strictObject({ agent: Name.optional(), status: z.array(Status).min(1).optional(), ...PageInput }),
    output: pageOf(CandidateView.omit({ source: true })),
    effect: 'read',
    role: 'viewer',
    async handler({ limit, cursor, ...filter }, context) {
      assertUnscoped(context);
      const query = (rows: PageQuery) => candidateQueries(context.store).list({ ...filter, ...rows });
      const page = await readPage({ limit, cursor }, query, ({ id }) => id);
      const views = await Promise.all(page.data.map((candidate) => describe(context, candidate)));
      return { ...page, data: views.map(({ source: _, ...brief }) => brief) };
    },
  }),
  defineOperation({
    name: 'candidates.get',
    description: 'Get a candidate: its text, its status, and how it compares with the current version in live runs.',
    route: 'GET /v1/candidates/:id',
    input: OneCandidate,
    output: CandidateView,
    effect: 'read',
    role: 'viewer',
    handler: ({ id }, context) => describeById(context, id),
  }),
  defineOperation({
    name: 'candidates.release',
    description: 'Give a candidate that passed the gate its share of new runs, or change the share of the canary.',
    route: 'POST /v1/candidates/:id/release',
    input: OneCandidate.extend({ share: Share.optional() }),
    output: CandidateView,
    effect: 'external',
    role: 'approver',
    humanOnly: GOES_LIVE,
    async handler({ id, share }, context) {
      const candidate = await getCandidate(context, id);
      if (candidate.status !== 'passed' && candidate.status !== 'canary') throw wrongStatus(candidate, 'released');
      if (await isOutdated(context, candidate)) throw outdatedProblem(candidate);
      const isLive =
        candidate.status === 'canary' || (await startCanary(context, candidate, `Released by ${context.caller.user}.`));
      const hint = 'Promote or withdraw it first.';
      if (!isLive) throw conflict('canary_in_use', `${candidate.agent} already has a canary.`, { hint });
      if (share) await candidateQueries(context.store).change(candidate, ['canary'], { share });
      return describeById(context, id);
    },
  }),
  defineOperation({
    name: 'candidates.promote',
    description: 'Make a candidate the current version: write agents/NAME.md, and make its evaluation the baseline.',
    route: 'POST /v1/candidates/:id/promote',
    input: OneCandidate,
    output: CandidateView,
    effect: 'external',
    role: 'approver',
    humanOnly: GOES_LIVE,
    async handler({ id }, context) {
      await promote(context, await getCandidate(context, id));
      return describeById(context, id);
    },
  }),
  defineOperation({
    name: 'candidates.withdraw',
    description: 'Give up a candidate. New runs no longer get it; those that have it keep it.',
    route: 'POST /v1/candidates/:id/withdraw',
    input: OneCandidate,
    output: CandidateView,
    effect: 'external',
    role: 'approver',
    async handler({ id }, context) {
      const candidate = await getCandidate(context, id);
      const change = { status: 'withdrawn', reason: `Withdrawn by ${context.caller.user}.` } as const;
      if (!(await candidateQueries(context.store).change(candidate, OPEN, change)))
        throw wrongStatus(candidate, 'withdrawn');
      await concludeEvaluation(context, candidate.evaluationId, 'cancelled');
      return describeById(context, id);
    },
  }),
  defineOperation({
    name: 'candidates.delete',
    description: 'Delete a candidate that was rejected, withdrawn or promoted. Its version can still be restored.',
    route: 'DELETE /v1/candidates/:id',
    input: OneCandidate,
    output: OneCandidate,
    effect: 'external',
    role: 'approver',
    async handler({ id }, context) {
      const candidate = await getCandidate(context, id);
      if (OPEN.includes(candidate.status)) throw wrongStatus(candidate, 'deleted');
      await candidateQueries(context.store).remove(id);
      return { id };
    },
  }),
] as const;
