// Pages in a real browser, with every complaint that they make collected.
import axe from 'axe-core';

/** A page with storage of its own. `complaints` gathers console errors, exceptions and requests to other origins. */
export async function openPage(browser, origin, options = {}) {
  const page = await browser.newPage({ viewport: { width: 1280, height: 800 }, reducedMotion: 'reduce', ...options });
  const complaints = [];
  page.setDefaultTimeout(60_000);
  page.on('console', (message) => message.type() === 'error' && complaints.push(message.text()));
  page.on('pageerror', (error) => complaints.push(error.message));
  page.on('request', (request) => new URL(request.url()).origin !== origin && complaints.push(request.url()));
  return Object.assign(page, {
    complaints,
    button: (name) => page.getByRole('button', { name, exact: typeof name === 'string' }),
    link: (name) => page.getByRole('link', { name }).first(),
    sees: (text) => page.getByText(text).filter({ visible: true }).first().waitFor(),
  });
}

/** What axe finds serious in light and in dark, and whether the page is wider than its window. */
export async function accessibilityFaults(page) {
  const faults = [];
  if (!(await page.evaluate('!!window.axe'))) await page.evaluate(axe.source);
  for (const colorScheme of ['dark', 'light']) {
    await page.emulateMedia({ colorScheme });
    const options = colorScheme === 'dark' ? { runOnly: ['color-contrast'] } : {};
    const violations = await page.evaluate(`axe.run(${JSON.stringify(options)}).then((found) => found.violations)`);
    for (const { id, impact, nodes } of violations) {
      if (['serious', 'critical'].includes(impact)) faults.push(`${colorScheme} ${id}: ${nodes[0].html}`);
    }
  }
  const overflows = `[...document.querySelectorAll('html, main')].some((box) => box.scrollWidth > box.clientWidth)`;
  return (await page.evaluate(overflows)) ? [...faults, 'The page scrolls sideways.'] : faults;
}
