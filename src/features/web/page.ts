import { once } from 'node:events';
import { Worker } from 'node:worker_threads';
import { packaged } from '../../core/workspace/packaged.ts';

/** A page as Markdown. It is converted in a thread, since a large or hostile one would hold up the whole server. */
export async function markdownOf(html: string, url: URL, signal: AbortSignal): Promise<string> {
  const worker = new Worker(packaged('dist', 'features', 'web', 'page-worker.js'), {
    workerData: { html, url: url.href },
    execArgv: [],
    resourceLimits: { maxOldGenerationSizeMb: 1024 },
  });
  try {
    const [markdown] = await once(worker, 'message', { signal });
    return markdown;
  } finally {
    await worker.terminate();
  }
}
