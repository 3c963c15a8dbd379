import type { RunState } from '../run/state.ts';
import { bullets, count, oneLine } from '../run/text.ts';
import { versionOf } from '../workspace/hashes.ts';
import { pacer } from '../workspace/pacer.ts';
import type { Workspace } from '../workspace/workspace.ts';

const HOUR_MS = 3_600_000;
const MOST_FILES_CHECKED = 1000;
const MOST_FILES_LISTED = 50;

function span(ms: number): string {
  const hours = ms / HOUR_MS;
  return hours < 48 ? count(Math.round(hours * 10) / 10, 'hour') : count(Math.round(hours / 24), 'day');
}

export function hasBeenAway({ conversation: { awakeAt } }: RunState, now: number): boolean {
  return awakeAt !== undefined && now - Date.parse(awakeAt) > HOUR_MS;
}

/** How long a run was away, and which of the files that it knows have changed since. */
export async function describeTimeAway({ conversation }: RunState, workspace: Workspace, now: number): Promise<string> {
  const changed: string[] = [];
  const pace = pacer();
  for (const [path, hash] of [...conversation.seen].slice(-MOST_FILES_CHECKED)) {
    const version = await workspace
      .locate(path, { follow: false, reading: true })
      .then(({ absolute }) => versionOf(absolute))
      .catch(() => null);
    if ((version?.hash ?? null) !== hash) changed.push(`${oneLine(path)}${version ? '' : ' (gone)'}`);
    if (pace.due()) await pace.rest();
  }
  const away = span(now - Date.parse(conversation.awakeAt ?? ''));
  const files =
    changed.length > 0
      ? `${count(changed.length, 'file')} that you used changed meanwhile. Read again what you rely on:\n${bullets(changed.slice(0, MOST_FILES_LISTED))}`
      : 'None of the files that you used has changed.';
  return `You were away for ${away}. It is now ${new Date(now).toISOString()}. ${files}`;
}
