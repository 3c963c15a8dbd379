// The console's pages in Chromium, on a usual input and on a far larger one. Each load begins with an empty cache.
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { chromiumPath, launchBrowser } from '../test/support/chromium.js';
import { median, timed, times, until, withLab } from './lab.mjs';
import { smallThenLarge } from './measures.mjs';
import { multiplyRun } from './store.mjs';

const LOADS = 3;
const USUAL = { turns: 100, approvals: 10, files: 1000, memories: 100 };
const LARGE = { turns: 1000, approvals: 200, files: 20_000, memories: 10_000 };

/** Runs in the page. Returns the time since navigation began, once the window shows such an element with that text. */
async function whenOnScreen([selector, text]) {
  const shows = (element) => element.textContent.includes(text) && element.getBoundingClientRect().top < innerHeight;
  while (![...document.querySelectorAll(selector)].some(shows)) {
    if (performance.now() > 60_000) throw new Error(`${location.href} never showed ${selector} with "${text}".`);
    await new Promise(requestAnimationFrame);
  }
  await new Promise(requestAnimationFrame);
  return performance.now();
}

async function heapMegabytes(page) {
  const devtools = await page.context().newCDPSession(page);
  await devtools.send('HeapProfiler.collectGarbage');
  return (await devtools.send('Runtime.getHeapUsage')).usedSize / 2 ** 20;
}

const shows = (page, selector, text = '') => page.evaluate(whenOnScreen, [selector, text]);

/** The time from an action until the page shows its outcome. */
async function after(page, act, ...outcome) {
  const began = await page.evaluate(() => performance.now());
  await act();
  return (await shows(page, ...outcome)) - began;
}

async function stepBackFromTheEnd(page, turns) {
  const slider = page.getByRole('slider');
  await slider.press('End');
  await shows(page, '.ending');
  return after(page, () => slider.press('ArrowLeft'), 'output', `${turns + 1} of`);
}

async function approveWithAllShown(page) {
  const [cards, more] = [page.locator('.request'), page.locator('.more button')];
  await cards.first().waitFor();
  while (await more.isVisible()) {
    const next = cards.nth(await cards.count());
    await more.click();
    await next.waitFor();
  }
  await page.getByText('Open the run').first().waitFor({ state: 'detached' });
  const left = (await cards.count()) - 1;
  return after(page, () => cards.locator('[type=submit]').first().press('Enter'), '.counter', `${left}`);
}

/** Where each page is, and how to time it once it has begun to load. */
const pagesOf = ({ id, turns }) => ({
  home: ['/', (page) => shows(page, '.row', 'Allow write_file?')],
  runs: ['/runs', (page) => shows(page, '.row')],
  run: [`/runs/${id}`, (page) => shows(page, '.ending', 'Achieved')],
  replay: [`/runs/${id}/replay`, (page) => shows(page, '.message')],
  replayStep: [`/runs/${id}/replay`, (page) => stepBackFromTheEnd(page, turns)],
  inbox: ['/inbox', (page) => shows(page, '.request a', 'bench')],
  approve: ['/inbox', approveWithAllShown],
  files: ['/workspace/files?folder=data', (page) => shows(page, '.row')],
  memories: ['/workspace/memories', (page) => shows(page, '.row')],
});

async function timePages(lab, browser, pages) {
  const localStorage = [{ name: 'dogged.credentials', value: JSON.stringify({ token: lab.token }) }];
  const storageState = { cookies: [], origins: [{ origin: lab.url, localStorage }] };
  const figures = {};
  for (const [name, [path, time]] of Object.entries(pages)) {
    const loads = [];
    while (loads.length < LOADS) {
      const page = await browser.newPage({ storageState, viewport: { width: 1280, height: 800 } });
      await page.goto(lab.url + path, { waitUntil: 'commit' });
      loads.push({ ms: await time(page), megabytes: await heapMegabytes(page) });
      await page.close();
    }
    figures[`${name}Ms`] = median(loads.map(({ ms }) => ms));
    figures[`${name}Megabytes`] = median(loads.map(({ megabytes }) => megabytes));
  }
  return figures;
}

/** Brings the lab up to a size, and returns its long run. */
async function fill(lab, { turns, approvals, files, memories }) {
  const { id } = await lab.run({ turns });
  const open = async () => (await lab.client.call('approvals.list', { limit: 500 })).data.length;
  const park = () => lab.submit({ kind: 'write', turns: 1, ask: ['write_file'] });
  await Promise.all(times(approvals - (await open()), park));
  await until(async () => (await open()) === approvals, 500);

  const write = (path, text) => writeFileSync(join(lab.workspace, path), text);
  mkdirSync(join(lab.workspace, 'memory'), { recursive: true });
  for (let index = USUAL.files; index < files; index += 1) write(`data/${index}.txt`, `File ${index}\n`);
  for (let index = 0; index < memories; index += 1) write(`memory/${index}.md`, `Customer ${index} pays by card.\n`);
  return { id, turns };
}

export const consolePages = {
  /** From the start of navigation until the content is on screen, and the JavaScript heap then. */
  async console() {
    if (!chromiumPath) throw new Error('This scenario needs Chromium on the PATH.');
    const browser = await launchBrowser();
    return withLab({}, async (lab) => {
      const [first] = await Promise.all(times(100, () => lab.run({ turns: 0 })));
      let run = await fill(lab, USUAL);
      return smallThenLarge(
        async () => ({
          // The server reads new memory files once, which the median of the loads would hide.
          firstMemoryListMs: await timed(() => lab.client.call('memories.list', {})),
          ...(await timePages(lab, browser, pagesOf(run))),
        }),
        async () => {
          run = await fill(lab, LARGE);
          multiplyRun(lab, first.id, 99_900);
        },
      );
    }).finally(() => browser.close());
  },
};
