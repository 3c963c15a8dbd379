import type { DataOf } from '../run/events.ts';
import { stringifyJson } from '../run/json.ts';
import { Problem } from '../run/problem.ts';
import type { RunState } from '../run/state.ts';
import { bullets, clip, oneLine, paragraphs } from '../run/text.ts';
import { decodeDocument } from '../workspace/documents.ts';
import { readLines } from '../workspace/lines.ts';
import { builtInPrompt } from '../workspace/packaged.ts';
import { namesOf, statsOf } from '../workspace/paths.ts';
import type { Workspace } from '../workspace/workspace.ts';

const LONGEST_CONTEXT_FILE = 60_000;
const WEEKDAY = new Intl.DateTimeFormat('en-GB', { weekday: 'long', timeZone: 'UTC' });
const TIME_ZONE = new Intl.DateTimeFormat().resolvedOptions().timeZone;

export interface BriefingContext {
  state: RunState;
  /** Where the run works. */
  workspace: Workspace;
  /** The whole workspace. It is the same unless the run has a scope. */
  shared: Workspace;
}

/** One part of the first message, or nothing. What it holds is data, so it stays out of the system prompt. */
export type Section = (context: BriefingContext) => Promise<string | undefined>;

export function tagged(tag: string, content: string): string {
  return `<${tag}>\n${content.replaceAll(`</${tag}>`, `<\\/${tag}>`)}\n</${tag}>`;
}

/** The start of a file that every run is given. A link out of the workspace is reported instead of followed. */
async function contextFile(workspace: Workspace, name: string): Promise<string | undefined> {
  const place = await workspace
    .locate(name)
    .catch((error) => (error instanceof Problem ? undefined : Promise.reject(error)));
  if (!place) return `${name} is a link that leads out of the workspace, so it was not read.`;
  if (!statsOf(place.absolute)?.isFile()) return undefined;
  const { bytes, lines, totalLines } = await readLines(place.absolute, {
    first: 1,
    limit: Infinity,
    budget: LONGEST_CONTEXT_FILE,
    masking: namesOf(workspace.root, place),
  });
  const text = decodeDocument(bytes, name).trim();
  const isCut = lines < totalLines || text.length > LONGEST_CONTEXT_FILE;
  return (
    text &&
    tagged(name, paragraphs(clip(text, LONGEST_CONTEXT_FILE), isCut && `[Cut here. Read ${name} for the rest.]`))
  );
}

export const contextFiles: Section = async ({ workspace, shared }) => {
  const homes = [...new Set([shared, workspace])];
  return paragraphs(
    ...(await Promise.all(homes.flatMap((home) => ['context.md', 'AGENTS.md'].map((name) => contextFile(home, name))))),
  );
};

function runFacts({ id, setup, limits }: RunState, now: Date): string {
  const lines = [
    `It is ${WEEKDAY.format(now)}, ${now.toISOString().slice(0, 16).replace('T', ' ')} UTC. The server's time zone is ${TIME_ZONE}.`,
    `This is ${id}, for the user ${setup.user}. It pauses after ${limits.turns} turns or ${limits.usd} USD.`,
    setup.lineage?.callId &&
      'You are a sub-agent: another agent gave you this goal, and sees only what you pass to `complete`. List what you found in `findings`, each with its source and your confidence.',
    setup.unattended && 'Nobody is watching: questions get no answer, and calls that need approval are denied.',
    setup.files.length > 0 &&
      `These files came with the goal:\n${bullets(setup.files.map((path) => oneLine(path, 400)))}`,
  ];
  return lines.filter(Boolean).join('\n');
}

function requirementsOf({ setup: { agent } }: RunState): string | undefined {
  const { tools, data, rubric } = agent.require ?? {};
  const rules = [
    tools && `You have used these tools: ${tools.join(', ')}.`,
    data && `\`data\` in \`complete\` fits this JSON Schema: ${stringifyJson(data)}`,
    rubric && `A judge finds that the result meets this: ${rubric}`,
  ].filter((rule) => typeof rule === 'string');
  return rules.length > 0 ? `The goal counts as achieved only when:\n${bullets(rules)}` : undefined;
}

/** What the model is told before the goal. It is journalled once and never rebuilt, so a deploy cannot change it. */
export async function writeBriefing(
  context: BriefingContext,
  sections: Section[],
): Promise<Omit<DataOf<'run.briefed'>, 'tools'>> {
  const { state } = context;
  const { agent, instructions } = state.setup;
  const personal = instructions && `This user's own instructions to you:\n${instructions}`;
  const parts = await Promise.all(sections.map((section) => section(context)));
  return {
    system: paragraphs(agent.prompt, personal, requirementsOf(state), builtInPrompt('rules')),
    opening: paragraphs(...parts, runFacts(state, new Date()), 'The goal:'),
  };
}
