import { cpSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync, symlinkSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from '@jest/globals';
import { execa } from 'execa';
import { createClient } from '../../src/client/index.ts';
import { API_KEY, cleanEnv, useApp } from '../support/app.ts';
import { eventually, freePort, scratchFolder } from '../support/helpers.ts';
import { call, callTool, complete, startModel, together } from '../support/model.ts';

function filesOf(example) {
  const folder = resolve('examples', example);
  const paths = readdirSync(folder, { recursive: true }).filter((path) => statSync(join(folder, path)).isFile());
  return Object.fromEntries(paths.map((path) => [path, readFileSync(join(folder, path))]));
}

const failures = async (app, run) =>
  (await app.events(run, 'tool.finished')).filter(({ data }) => data.status !== 'ok').map(({ data }) => data.summary);

describe('the examples that are served', () => {
  // They share one server. Only their context.md and README.md have the same names.
  const weekly = filesOf('weekly-report');
  const app = useApp({
    files: { ...filesOf('cv-screening'), ...filesOf('reading-assistant'), ...weekly },
    homeFiles: { 'dogged.yaml': weekly['dogged.yaml'] },
  });

  test('the weekly report reads freely, drafts, and is sent only after approval', async () => {
    const report = { to: 'steering@example.com', subject: 'Harbour: at risk', body: 'HAR-45 was reverted.' };
    const reads = ['list_tasks', 'list_commits', 'get_milestones', 'list_risks'];
    const run = await app.begin(
      [
        together(callTool('read_skill', { name: 'weekly-report' }), call('find_tools', { query: 'project' })),
        together(...reads.map((name) => callTool(`project/${name}`))),
        call('write_file', { path: 'reports/2026-11-13.md', content: report.body }),
        callTool('project/send_report', report),
        complete(),
      ],
      { agent: 'weekly-report' },
    );
    const [approval] = await app.approvals(run);
    expect(approval).toMatchObject({ tool: 'project/send_report', input: report });
    expect(run.requests[1].heard).toMatch(/under 250 words[^]*project\/send_report/);
    expect(run.requests[2].heard).toMatch(/HAR-47[^]*Revert HAR-45[^]*Pilot[^]*R-3/);
    expect(app.read('reports/2026-11-13.md')).toBe(report.body);
    expect(readdirSync(app.home)).not.toContain('sent-reports.jsonl');

    await app.approve(approval);
    expect((await app.until(run, 'completed')).result.outcome).toBe('achieved');
    expect(JSON.parse(readFileSync(join(app.home, 'sent-reports.jsonl'), 'utf8'))).toEqual(report);
  });

  test('no agent changes the server that dogged.yaml runs, or what lies beside it, unasked', async () => {
    const paths = ['server/project.mjs', 'server/helper.mjs', 'node_modules/x/index.js'];
    const writes = paths.map((path) => call('write_file', { path, content: '' }));
    const run = await app.run([together(...writes), complete('No.', 'blocked')], { unattended: true });
    expect(run.requests[1].results.map(({ text }) => text.split(':')[0])).toEqual(['denied', 'denied', 'denied']);
  });

  test('the reading assistant files a piece with no approval', async () => {
    const run = await app.run(
      [
        call('search_files', { glob: 'inbox/*' }),
        call('read_file', { path: 'inbox/retries.md' }),
        together(
          call('write_file', { path: 'notes/retries.md', content: 'Retry with backoff. See library/retries.md.' }),
          call('edit_file', { path: 'index.md', old: 'read\n', new: 'read\n- [Retries](notes/retries.md)\n' }),
          call('move_file', { from: 'inbox/retries.md', to: 'library/retries.md' }),
        ),
        complete(),
      ],
      { agent: 'reading-assistant' },
    );
    expect(await failures(app, run)).toEqual([]);
    expect(app.read('index.md')).toContain('notes/retries.md');
    expect([app.has('inbox/retries.md'), app.has('library/retries.md')]).toEqual([false, true]);
  });

  test("CV screening passes through a collector and an analyst, whose guess is marked and who can't write", async () => {
    const collectors = ['101', '102', '103'].map((number) =>
      app.model.script([
        call('read_file', { path: `cvs/applicant-${number}.md` }),
        call('write_file', { path: `profiles/applicant-${number}.md`, content: `Profile ${number}` }),
        complete(),
      ]),
    );
    const findings = [
      { claim: '101 has been on call', source: 'profiles/applicant-101.md', confidence: 0.95 },
      { claim: '102 has run PostgreSQL', confidence: 0.3 },
    ];
    const analyst = app.model.script([
      together(
        call('search_files', { glob: 'profiles/*', pattern: 'Profile' }),
        callTool('write_file', { path: 'shortlist.md', content: 'mine' }),
      ),
      complete('Rated.', 'partial', { findings }),
    ]);
    const run = await app.run(
      [
        together(...collectors.map(({ goal }) => call('delegate', { goal, agent: 'collector' }))),
        call('delegate', { goal: analyst.goal, agent: 'analyst' }),
        call('write_file', { path: 'shortlist.md', content: 'Interview 101.' }),
        complete(),
        complete(),
      ],
      { agent: 'screener' },
    );
    expect(analyst.requests[1].heard).toMatch(/Profile 101[^]*Profile 102[^]*Profile 103[^]*not_allowed/);
    expect(run.requests[2].heard).toMatch(/guess[^]*102 has run PostgreSQL|102 has run PostgreSQL[^]*guess/i);
    expect(app.read('shortlist.md')).toBe('Interview 101.');
  });
});

describe('support tickets, copied out of the package', () => {
  const root = scratchFolder();
  let model, service, tickets;
  let printed = '';

  beforeAll(async () => {
    const folder = join(root, 'support');
    cpSync('examples/support-tickets', folder, { recursive: true });
    mkdirSync(join(folder, 'node_modules'));
    symlinkSync(resolve('.'), join(folder, 'node_modules/dogged'));
    symlinkSync(resolve('node_modules/zod'), join(folder, 'node_modules/zod'));
    model = await startModel();
    const [PORT, DOGGED_PORT, TEMPORAL_PORT] = [await freePort(), await freePort(), await freePort()];
    const keys = { ANTHROPIC_BASE_URL: model.url, ANTHROPIC_API_KEY: API_KEY };
    const env = { ...cleanEnv(), ...keys, PORT, DOGGED_PORT, TEMPORAL_PORT, DOGGED_HOME: join(root, 'home') };
    const args = [resolve('node_modules/jiti/lib/jiti-cli.mjs'), 'service/main.ts'];
    service = execa(process.execPath, args, { cwd: folder, env, extendEnv: false, reject: false, all: true });
    service.all.on('data', (chunk) => (printed += chunk));
    tickets = `http://127.0.0.1:${PORT}/tickets`;
    await eventually('the service', async () => {
      if (service.exitCode !== null) throw new Error((await service).all);
      return fetch(`${tickets}/none`).catch(() => false);
    });
  });

  afterAll(async () => {
    service.kill();
    const { exitCode } = await service;
    model.stop();
    rmSync(root, { recursive: true, force: true });
    expect(exitCode).toBe(0);
  });

  const get = async (runId) => (await fetch(`${tickets}/${runId}`)).json();
  const refund = (orderId, amount) => call('refund_order', { orderId, amount, reason: 'Broken.' });
  const resolved = (refunded) =>
    complete('Done.', 'achieved', { data: { resolution: 'refunded', reply: 'Sorry.', refunded } });

  async function post(id, steps) {
    const script = model.script(steps);
    const body = JSON.stringify({ id, customer: 'c-1', text: script.goal });
    const send = async () => (await fetch(tickets, { method: 'POST', body })).json();
    const { runId } = await send();
    expect(await send()).toEqual({ runId });
    return { ...script, runId };
  }

  test("a small refund goes through, another customer's order does not, and the result is structured", async () => {
    const { runId, requests } = await post('T-1', [
      call('get_orders'),
      refund('A-102', 10),
      refund('A-100', 40),
      complete('No data.'),
      resolved(40),
    ]);
    expect(await get(runId)).toEqual({
      status: 'completed',
      approvals: [],
      question: null,
      answer: { resolution: 'refunded', reply: 'Sorry.', refunded: 40 },
    });
    expect(readdirSync(join(root, 'support/scopes'))).toEqual(['c-1']);
    expect(requests[0].body.messages[0].content[0].text).toContain('Refund policy');
    expect(requests[1].heard).not.toContain('A-102');
    expect(requests[2].heard).toContain('has no order A-102');
    expect(requests[3].heard).toContain('{"refundedInAll":40}');
  });

  test('a reply answers the question that it names, and may be posted twice', async () => {
    const { runId, requests } = await post('T-3', [call('ask_user', { question: 'Which order?' }), resolved(0)]);
    const { question } = await get(runId);
    const reply = async (id) => {
      const body = JSON.stringify({ id, questionId: question.id, text: 'The lamp.' });
      return (await fetch(`${tickets}/${runId}`, { method: 'POST', body })).status;
    };
    expect([await reply('R-1'), await reply('R-1'), await reply('R-2')]).toEqual([200, 200, 409]);
    expect((await get(runId)).status).toBe('completed');
    expect(requests[1].heard).toContain('The lamp.');
  });

  test('a refund above 100 waits for a person, who signs in by the printed link', async () => {
    const { runId, requests } = await post('T-2', [refund('A-101', 320), resolved(320)]);
    const { approvals } = await get(runId);
    expect(approvals).toMatchObject([
      { reasons: ['Refunds above 100 need approval.'], preview: expect.stringContaining('Office chair') },
    ]);
    const link = new URL(/Console: (\S+)/.exec(printed)[1]);
    const body = JSON.stringify({ code: link.hash.slice('#code='.length) });
    const { token } = await (await fetch(`${link.origin}/sign-in`, { method: 'POST', body })).json();
    const person = createClient({ url: link.origin, token });
    await person.call('approvals.decide', { id: approvals[0].id, decision: 'approve' });
    expect((await get(runId)).answer.refunded).toBe(320);
    expect(requests[1].heard).toContain('{"refundedInAll":320}');
  });
});
