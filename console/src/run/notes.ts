import { type Description, describeEvent } from '../../../src/core/run/describe-event.ts';
import type { RunEvent } from '../../../src/core/run/events.ts';

/** Something that happened to a run, and was neither said nor called. */
export interface Note extends Omit<Description, 'title'> {
  runId?: string;
}

/** The events that the page shows in another way: as a message, a reply, a call or the plan, or not at all. */
const SHOWN_OTHERWISE = /^(run\.created|run\.briefed|message\.received|model\.replied|plan\.updated|tool\.|approval\.)/;

export function noteFor(event: RunEvent): Note | undefined {
  const description = SHOWN_OTHERWISE.test(event.type) ? undefined : describeEvent(event);
  if (!description) return undefined;
  const { title, ...note } = description;
  if (title) return { ...note, text: title, detail: note.text };
  return event.type === 'run.forked' ? { ...note, runId: event.data.from } : note;
}
