import { readFileSync } from 'node:fs';
import { afterAll, afterEach, beforeAll, describe, expect, test } from '@jest/globals';
import { TOKEN, useApp } from '../support/app.ts';
import { accessibilityFaults, openPage } from '../support/browser.ts';
import { chromiumPath, launchBrowser } from '../support/chromium.js';
import { eventually, needs } from '../support/helpers.ts';
import { call, callTool, complete, gate } from '../support/model.ts';

const suite = needs('Chromium', !!chromiumPath) ? describe : describe.skip;

suite('the console', () => {
  const app = useApp({
    files: { 'notes.md': 'Shipped the importer.\n', 'agents/careful.md': '---\nask: [write_file]\n---\nBe careful.' },
  });
  let browser;
  let page;
  const visit = (path) => page.goto(app.url + path);
  const signInLink = () => eventually('the link', () => /http\S+#code=\S+/.exec(app.output)?.[0]);
  const confirm = (name) => page.getByRole('dialog').getByRole('button', { name }).click();

  /** For a test that has the server refuse something, which a browser always reports. */
  const forgive = (pattern) =>
    page.complaints.splice(0, Infinity, ...page.complaints.filter((text) => !pattern.test(text)));

  async function signInWith(token) {
    const other = await openPage(browser, app.url);
    await other.goto(app.url);
    await other.getByLabel('Token').fill(token);
    await other.keyboard.press('Enter');
    await other.sees('Recent runs');
    return other;
  }

  beforeAll(async () => {
    browser = await launchBrowser();
    page = await signInWith(TOKEN);
  });
  afterEach(() => expect(page.complaints.splice(0)).toEqual([]));
  afterAll(() => browser?.close());

  test('goes from the sign-in link through a goal, live steps and an edited approval to the diff and undo', async () => {
    const [watched, writing] = [gate(), gate()];
    const reading = {
      ...call('read_file', { path: 'notes.md' }),
      text: 'Reading the notes first.',
      hold: writing.opened,
    };
    const { goal } = app.model.script([
      () => watched.opened.then(() => reading),
      call('update_plan', { steps: [{ title: 'Write the report', status: 'active' }] }),
      call('write_file', { path: 'report.md', content: 'The agent’s words.\n' }),
      complete('The report is **ready**.'),
    ]);
    await page.button('Sign out').click();
    await page.getByLabel('Token').waitFor();
    expect(await accessibilityFaults(page)).toEqual([]);

    await page.goto(await signInLink());
    await page.getByLabel('Agent').selectOption('careful');
    expect(page.url()).toBe(`${app.url}/`);
    await page.getByLabel('Goal').fill(goal);
    await page.keyboard.press('Enter');

    await page.sees('Thinking…');
    watched.open();
    await page.sees('Reading the notes first.');
    await page.sees('Let me see.');
    const id = page.url().split('/').at(-1);
    expect(await app.events({ id }, 'model.replied')).toEqual([]);
    writing.open();

    await page.button(/read_file/).click();
    await page.sees('Shipped the importer.');
    await page.sees('Write the report');
    await page.sees('The agent’s words.');
    expect(await accessibilityFaults(page)).toEqual([]);
    await page.button('Edit').click();
    await page.getByLabel('content', { exact: true }).fill('A person’s words.\nOn two lines.\n');
    await page.button('Approve with edits').click();
    await page.sees('The report is ready.');
    await page.sees('Edited and approved by owner');
    expect(app.read('report.md')).toBe('A person’s words.\nOn two lines.\n');

    await page.link('Changes').click();
    await page.sees('A person’s words.');
    await page.button('Undo').click();
    expect(await accessibilityFaults(page)).toEqual([]);
    await confirm('Put back 1 file');
    await page.sees('The changes were undone');
    expect(app.has('report.md')).toBe(false);

    expect(await page.link('Temporal UI').getAttribute('href')).toMatch(new RegExp(`/workflows/${id}$`));
    expect(await app.temporal('workflow', 'describe', '-w', id)).toContain(`(${app.url}/runs/${id})`);
  });

  test('shows a 64-bit id exactly, and sends an edit of it exactly', async () => {
    app.write('agents/starter.md', '---\nask: [runs.create]\n---\nStart runs.');
    const input = { goal: app.model.script([complete()]).goal, metadata: { id: 1834729104857293017n } };
    const run = await app.begin([callTool('runs.create', input), complete()], { agent: 'starter' });
    await visit(`/runs/${run.id}`);
    await page.button('Edit').click();
    const field = page.getByLabel('metadata (JSON)');
    await field.fill((await field.inputValue()).replace('3017', '3019'));
    await page.button('Approve with edits').click();
    await app.until(run, 'completed');
    expect(run.requests[1].heard).toContain('"metadata":{"id":1834729104857293019');
  });

  test('prints no token, takes its link once, and revokes its own token on signing out', async () => {
    expect(app.output).not.toContain(TOKEN);
    const code = (await signInLink()).split('=')[1];
    await app.http('POST', '/sign-in', { code });
    expect((await app.http('POST', '/sign-in', { code })).status).toBe(401);

    const other = await signInWith(TOKEN);
    const { token } = JSON.parse(await other.evaluate('localStorage.getItem("dogged.credentials")'));
    const statusWith = async () =>
      (await app.http('GET', '/v1/me', undefined, { authorization: `Bearer ${token}` })).status;
    expect(token).not.toBe(TOKEN);
    expect(await statusWith()).toBe(200);
    await other.button('Sign out').click();
    await eventually('the revocation', async () => (await statusWith()) === 401);
    await other.close();
  });

  test('answers and denies from the inbox on a phone, and tells a viewer why they cannot', async () => {
    await page.setViewportSize({ width: 375, height: 700 });
    await visit('/inbox');
    await page.sees('Nothing needs you');
    const asking = await app.begin([
      call('ask_user', { question: 'Which week?', options: ['This', 'Last'] }),
      complete(),
    ]);
    const asked = [];
    page.on('request', (request) => asked.push(new URL(request.url()).pathname));
    const writing = await app.begin([call('write_file', { path: 'a.md', content: 'A' }), complete()], {
      agent: 'careful',
    });
    await page.sees('Which week?');
    await page.button('Approve').waitFor();
    expect(await accessibilityFaults(page)).toEqual([]);

    await app.call('users.create', { name: 'auditor', role: 'viewer' });
    const viewer = await signInWith((await app.call('tokens.create', { user: 'auditor' })).token);
    expect(await viewer.getByLabel('Goal').count()).toBe(0);
    await viewer.link('Allow write_file?').click();
    await viewer.sees('It takes the role approver to decide, and yours is viewer.');
    await viewer.close();

    await page.button('Last').click();
    await page.getByText('Which week?').waitFor({ state: 'detached' });
    expect(asked.filter((path) => path === `/v1/runs/${writing.id}`)).toHaveLength(1);
    await page.button('Deny…').click();
    await page.keyboard.type('Not that file.');
    await page.button('Deny').click();
    await page.sees('Nothing needs you');
    await Promise.all([asking, writing].map((run) => app.until(run, 'completed')));
    expect(asking.requests[1].heard).toContain('Last');
    expect(writing.requests[1].heard).toContain('Not that file.');
    await page.setViewportSize({ width: 1280, height: 800 });
  });

  test('a tap in the inbox never lands on a card that has slid under the finger', async () => {
    await page.setViewportSize({ width: 375, height: 700 });
    await visit('/inbox');
    await page.sees('Nothing needs you');
    const watchArrival = (resolve) =>
      new MutationObserver(() => {
        const button = document.querySelector('.request button');
        if (button) resolve(button.matches(':disabled'));
      }).observe(document.body, { childList: true, subtree: true });
    const isHeldOnArrival = page.evaluate(`new Promise(${watchArrival})`);
    for (const path of ['a.md', 'b.md', 'c.md'])
      await app.approvals(
        await app.begin([call('write_file', { path, content: 'A' }), complete()], { agent: 'careful' }),
      );
    expect(await isHeldOnArrival).toBe(true);
    await page.button('Approve').nth(2).waitFor();
    const gaps = page.getByText('This request has left the list.');
    const open = async () => (await app.call('approvals.list')).data;
    async function aim() {
      await page.button('Approve').first().click({ trial: true });
      const { x, y } = await page.button('Approve').first().boundingBox();
      return () => page.mouse.click(x + 10, y + 10);
    }

    const tap = await aim();
    await tap();
    await gaps.waitFor();
    await tap();
    const lateTap = await aim();
    const [decidedElsewhere] = await open();
    await app.deny(decidedElsewhere);
    await gaps.nth(1).waitFor();
    await lateTap();
    expect(await accessibilityFaults(page)).toEqual([]);
    expect(await open()).toHaveLength(1);
    await page.button('Approve').click({ trial: true });
    const isHeldOnMoving = page
      .button('Close the gaps')
      .first()
      .evaluate(async (button) => {
        await button.click();
        return document.querySelector('.request button').matches(':disabled');
      });
    expect(await isHeldOnMoving).toBe(true);
    await app.deny((await open())[0]);
    await page.setViewportSize({ width: 1280, height: 800 });
  });

  test('an answer is for the question that was on show when its typing began', async () => {
    const run = await app.begin([
      ...['Keep?', 'Delete?'].map((question) => call('ask_user', { question })),
      complete(),
    ]);
    await visit(`/runs/${run.id}`);
    await page.getByLabel('Type an answer').fill('Yes');
    await app.call('runs.message', { id: run.id, text: 'No' });
    // The timeline has the question a moment before its card does.
    await page.getByRole('group', { name: 'Question' }).getByText('Delete?').waitFor();
    const [request] = await Promise.all([page.waitForRequest(/messages$/), page.button('Send').click()]);
    expect(request.headers()['idempotency-key']).toMatch(/\w{10}/);
    await page.sees('That question is no longer open');
    forgive(/409/);
    await page.button('Send').click();
    await app.until(run, 'completed');
  });

  test("the inbox has a paused sub-agent's question, and its root's page has the cost of both", async () => {
    const costly = { ...call('ask_user', { question: 'Which region?' }), usage: { output_tokens: 50_000 } };
    const child = app.model.script([costly, complete()]);
    const run = await app.begin([callTool('delegate', { goal: child.goal }), complete()]);
    const { from } = await eventually('a question', async () => (await app.call('runs.get', { id: run.id })).question);
    await app.call('runs.pause', { id: run.id });
    await app.until({ id: from }, 'paused');
    await visit('/inbox');
    await page.sees('The run is paused');
    await page.getByLabel('Type an answer').fill('North');
    await page.button('Send').click();
    await page.sees('Nothing needs you');
    await app.call('runs.resume', { id: run.id });
    const { treeUsage } = await app.until(run, 'completed');
    expect(child.requests[1].heard).toContain('North');
    await visit(`/runs/${run.id}`);
    await page.sees(`$${treeUsage.usd.toFixed(2)} of`);
  });

  test('limits and a scope still hold once Options is closed', async () => {
    await visit('/');
    await page.getByLabel('Goal').fill(app.model.script([complete()]).goal);
    await page.button('Options').click();
    await page.getByLabel('Most turns').fill('7');
    await page.getByLabel('Scope').fill('north');
    await page.button('Options').click();
    await page.sees('Most turns: 7 · Scope: north');
    await page.button('Start').click();
    await page.waitForURL(/runs\//);
    const run = await app.until({ id: page.url().split('/').at(-1) }, 'completed');
    expect(run).toMatchObject({ scope: 'north', limits: { turns: 7 } });
  });

  test('steers, pauses, resumes, cancels, rates and forks a run', async () => {
    const run = await app.begin([callTool('sleep', { seconds: 900 }), callTool('sleep', { seconds: 800 })]);
    await visit(`/runs/${run.id}`);
    await page.sees('Sleeping');
    await page.button('Pause').click();
    await page.getByLabel('Steer the agent').fill('Hurry up.');
    await page.keyboard.press('Enter');
    await page.button('Resume').click();
    await page.sees('Turn 2');
    expect(run.requests[1].heard).toContain('Hurry up.');
    await page.button('Cancel').click();
    await confirm('Cancel the run');
    await page.button('Rate bad').click();
    await page.keyboard.type('It slept all day.');
    await confirm('Send rating');
    await page.sees('owner rated the run bad.');
    await page.link('Report').click();
    await page.sees('It slept all day.');

    await page.link('Activity').click();
    await page.button('Fork after turn 1').click();
    await confirm('Fork');
    await page.sees('Forked after turn 1.');
    expect(page.url()).not.toContain(run.id);
  });

  test('shows diffs as a run makes them, and offers to redo an undo that left a file alone', async () => {
    const watched = gate();
    const write = (path) => call('write_file', { path, content: 'The agent’s.\n' });
    const run = await app.begin([{ ...write('kept.md'), hold: watched.opened }, write('undone.md'), complete()]);
    await visit(`/runs/${run.id}/changes`);
    await page.sees('No file has changed');
    watched.open();
    await page.sees('2 files changed');

    await app.until(run, 'completed');
    app.write('kept.md', 'Mine.\n');
    await page.reload();
    await page.button('Undo').click();
    await confirm('Put back 1 file');
    await page.sees('1 file changed');
    expect(app.has('undone.md')).toBe(false);
    await page.button('Redo').click();
    await page.sees('2 files changed');
    expect([app.read('kept.md'), app.read('undone.md')]).toEqual(['Mine.\n', 'The agent’s.\n']);
  });

  test('follows a file as it changes, and refuses a save over a newer version without losing it', async () => {
    app.write('plan.txt', 'one\r\n');
    await visit('/workspace/files?file=plan.txt');
    const editor = page.getByLabel('Content');
    await editor.waitFor();
    app.write('plan.txt', 'one\r\ntwo\r\n');
    await eventually('the new text', async () => (await editor.inputValue()) === 'one\ntwo\n');

    await editor.fill('mine\n');
    app.write('plan.txt', 'theirs\r\n');
    await page.button('Save').click();
    await page.sees('This file has changed since you began.');
    expect(app.read('plan.txt')).toBe('theirs\r\n');
    await page.reload();
    expect(await editor.inputValue()).toBe('mine\n');
    await page.button('Replace it with mine').click();
    await page.sees('Saved.');
    expect(app.read('plan.txt')).toBe('mine\r\n');
    forgive(/409/);
  });

  test('keeps text from models, tools and files as text, and downloads inert', async () => {
    const html = '<img src=x onerror="document.title=1"><script>document.title=1</script>';
    const text = `${html}\n\n![pixel](${app.model.url}/pixel.png) [press](javascript:document.title=1)`;
    const name = '<img src=x onerror=alert(1)> 100% #1?.html';
    const run = await app.run([
      { ...call('write_file', { path: name, content: html }), text },
      call('read_file', { path: name }),
      complete(text),
    ]);
    const live = () => page.locator('main :is(img, script, iframe, [href^="javascript"])').count();
    await visit(`/runs/${run.id}`);
    await page.button(/read_file/).click();
    await page.sees(html);
    await page.sees('[Image: pixel');
    expect(await live()).toBe(0);

    await page.link('Workspace').click();
    await page.link(name).click();
    expect(await page.getByLabel('Content').inputValue()).toBe(html);
    expect(await live()).toBe(0);
    const [download] = await Promise.all([page.waitForEvent('download'), page.button('Download').click()]);
    expect(readFileSync(await download.path(), 'utf8')).toBe(html);
    expect(await page.evaluate('document.title')).toBe('Workspace · Dogged');

    const { headers } = await app.http('GET', `/runs/${run.id}`);
    expect(headers.get('content-security-policy')).toMatch(/^default-src 'none';script-src 'self';style-src 'self';/);
    await visit('/docs');
    await page.sees('/v1/runs');
  });

  test('manages files, skills, memories and schedules, and charts quality', async () => {
    await visit('/workspace');
    await page.locator('[type=file]').setInputFiles({ name: 'a.bin', mimeType: 'x/y', buffer: Buffer.from([0, 255]) });
    await page.link('a.bin').waitFor();
    expect(app.read('a.bin', 'hex')).toBe('00ff');

    async function create(tab, noun, fields) {
      await page.link(tab).click();
      await page.button(`New ${noun}`).click();
      for (const [label, value] of Object.entries(fields)) await page.getByRole('dialog').getByLabel(label).fill(value);
      await confirm(/Create|Save/);
      await page.getByRole('dialog').waitFor({ state: 'detached' });
    }
    await create('Skills', 'skill', { Name: 'brevity', 'What it is for': 'Short: always.', Instructions: 'Be brief.' });
    expect(await app.call('skills.get', { id: 'brevity' })).toMatchObject({ description: 'Short: always.' });
    await create('Memories', 'memory', { 'What to remember': 'Weeks start on Monday.' });
    await page.sees('Weeks start on Monday.');
    await create('Schedules', 'schedule', { Goal: 'Write the yearly report.', When: '@yearly' });
    await page.sees('Write the yearly report.');
    expect(await accessibilityFaults(page)).toEqual([]);

    await app.run([complete('No such tool.', 'blocked')], { goal: 'Book a flight.' });
    await page.link('Quality').click();
    await page.getByRole('img', { name: /^Success\. .*default \w+: \d+%/ }).waitFor();
    expect(await accessibilityFaults(page)).toEqual([]);
    await page.link('Unmet').click();
    await page.sees('Book a flight.');
  });

  test('replays an uploaded trajectory of 10,000 events, drawing only the rows in view', async () => {
    const run = await app.run([call('read_file', { path: 'notes.md' }), complete()]);
    const [header, ...events] = (await app.http('GET', `/v1/runs/${run.id}/trajectory`)).text
      .trim()
      .split('\n')
      .map(JSON.parse);
    const first = (type) => events.find((event) => event.type === type);
    const turns = Array.from({ length: 5000 }, (_, index) => [
      { ...first('model.replied'), data: { ...first('model.replied').data, turn: index + 1 } },
      first('tool.finished'),
    ]);
    const journal = [first('run.created'), ...turns.flat()].map((event, index) => ({ ...event, seq: index + 1 }));
    const lines = [{ ...header, run: { ...header.run, seq: journal.length } }, ...journal, { type: 'end' }];
    const buffer = Buffer.from(lines.map((line) => JSON.stringify(line)).join('\n'));

    await visit('/runs/replay');
    await page.locator('[type=file]').setInputFiles({ name: 'long.jsonl', mimeType: 'text/plain', buffer });
    await page.button('Next step').click();
    await page.sees('2 of 5001');
    await page.getByRole('slider').press('End');
    await page.sees('Turn 5000');
    expect(await page.locator('.entry').count()).toBeLessThan(60);
    await page.getByRole('region', { name: 'Steps' }).press('Home');
    await page.sees(/^Turn 1$/);
    await page.button('Jump to the latest').click();
    await page.sees('Turn 5000');
  });

  test('carries on through a crash of the server without a reload, and drops the text that was cut off', async () => {
    const watched = gate();
    const run = await app.begin([
      { ...call('read_file', { path: 'notes.md' }), hold: watched.opened },
      ({ attempt }) => (attempt === 1 ? { text: 'Cut off.', hold: gate().opened } : complete('Finished after all.')),
    ]);
    await visit(`/runs/${run.id}`);
    await page.getByLabel('Steer the agent').waitFor();
    watched.open();
    await page.sees('Cut off.');
    await page.evaluate('window.isSamePage = true');
    await app.crash();
    await page.sees('The server is not answering.');
    await app.start();
    await page.sees('Finished after all.');
    expect(await page.getByText('Cut off.').count()).toBe(0);
    expect(await page.button(/read_file/).count()).toBe(1);
    expect(await page.evaluate('window.isSamePage')).toBe(true);
    forgive(/net::ERR_/);
  });
});
