import { parentPort, workerData } from 'node:worker_threads';
import Turndown from 'turndown';

/** The little of the DOM that the rules use. */
interface Element {
  getAttribute(name: string): string | null;
  querySelector(selector: string): Element | null;
  closest(selector: string): Element | null;
  children: { length: number };
}

const { html, url } = workerData as { html: string; url: string };

const flat = (text: string): string => text.replace(/\s+/g, ' ').trim();

/** A link as `fetch_url` can follow it, or undefined for a script or inline data. */
function addressIn(element: Element, attribute: string): string | undefined {
  const target = URL.parse(element.getAttribute(attribute) ?? 'about:blank', url);
  return target && /^(https?|mailto):$/.test(target.protocol) ? target.href : undefined;
}

const rules: [filter: string[], replace: (content: string, element: Element) => string][] = [
  [['script', 'style', 'template', 'svg', 'iframe'], () => ''],
  [['title'], (content) => `${flat(content)}\n\n`],
  [
    ['a'],
    (content, link) => {
      const address = addressIn(link, 'href');
      return address && flat(content) ? `[${flat(content)}](${address})` : content;
    },
  ],
  [['img'], (_, image) => `![${flat(image.getAttribute('alt') ?? '')}](${addressIn(image, 'src') ?? ''})`],
  [['th', 'td'], (content) => ` ${flat(content).replaceAll('|', '\\|')} |`],
  [
    ['tr'],
    (content, row) => {
      const isFirst = row.closest('table')?.querySelector('tr') === row;
      return `\n|${content}${isFirst ? `\n|${' --- |'.repeat(row.children.length)}` : ''}`;
    },
  ],
  [['thead', 'tbody', 'tfoot'], (content) => content],
];

const turndown = new Turndown({ headingStyle: 'atx', codeBlockStyle: 'fenced', bulletListMarker: '-' });
// No Markdown escaping: the reader is a model, to which snake\_case would be a different word.
turndown.escape = (text) => text;
for (const [filter, replace] of rules) {
  turndown.addRule(filter.join(), {
    filter: filter as never,
    replacement: (content, element) => replace(content, element as unknown as Element),
  });
}
parentPort?.postMessage(turndown.turndown(html));
