import type { Asking } from '../domain/approvals.ts';
import type { Call } from '../domain/conversation.ts';
import { reasonsToAsk } from '../domain/policy.ts';
import type { Effect } from '../domain/results.ts';
import type { RunState } from '../domain/state.ts';
import { clip } from '../domain/text.ts';
import { hashOf } from '../workspace/snapshots.ts';
import type { Catalog } from './catalog.ts';
import type { CallContext, Preview, Tool } from './tool.ts';

const LONGEST_PREVIEW = 1_000_000;

export interface ReviewServices {
  catalog: Catalog;
  /** Whether a remembered approval covers a tool in this run. */
  isGranted: (state: RunState, tool: string) => Promise<boolean>;
}

export interface Reviewed {
  tool: Tool;
  input: unknown;
  effect: Effect;
  /** Set where a person must decide first. */
  asking?: Asking;
}

const plainPreview = ({ tool, input }: Call): Preview => ({ text: `${tool} ${JSON.stringify(input, null, 2)}` });

/** An approval holds for the tool, the preview and the reasons that the person saw, and for nothing else. */
function isCovered({ approval, edited }: Call, { reasons, fingerprint = '' }: Asking): boolean {
  if (!approval?.approved || reasons.some((reason) => !approval.reasons.includes(reason))) return false;
  const [toolThen, previewThen] = (approval.fingerprint ?? '').split(':');
  const [toolNow, previewNow] = fingerprint.split(':');
  return toolThen === toolNow && (!!edited || !previewThen || previewThen === previewNow);
}

/**
 * Finds a call's tool, checks its input and asks the policy. A call that cannot work throws here, so nobody is asked
 * about it. `ahead` is for a call that is not next: what it needs may not exist until the calls before it have run.
 */
export async function review(
  services: ReviewServices,
  context: CallContext,
  { ahead = false } = {},
): Promise<Reviewed> {
  const { catalog, isGranted } = services;
  const { state, call } = context;
  const tool = await catalog.resolve(state.setup, call.tool);
  const input = tool.parse(call.input);
  if (call.started) return { tool, input, effect: call.started.effect };

  const effect = (await tool.effectOf?.(input, context)) ?? tool.effect;
  const { reasons, rememberable } = reasonsToAsk(state, {
    tool: tool.name,
    effect,
    approval: catalog.ruleFor(tool.name).approval,
    concern: await tool.approval?.(input, context),
    granted: effect === 'external' && (await isGranted(state, tool.name)),
  });
  if (reasons.length === 0) return { tool, input, effect };

  const showing = (async () => (await tool.preview?.(input, context)) ?? plainPreview(call))();
  const shown = await (ahead ? showing.catch(() => undefined) : showing);
  const toolPrint = hashOf(JSON.stringify([tool.description, tool.inputSchema, effect]));
  const fingerprint = `${toolPrint}:${shown ? hashOf(shown.fingerprint ?? shown.text) : ''}`;
  const preview = clip((shown ?? plainPreview(call)).text, LONGEST_PREVIEW);
  const asking = { reasons, rememberable, preview, fingerprint, saw: shown?.saw };
  return { tool, input, effect, asking: isCovered(call, asking) ? undefined : asking };
}
