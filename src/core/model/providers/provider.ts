import type Anthropic from '@anthropic-ai/sdk';
import type { Block, Delta } from '../../run/events.ts';
import type { ScriptedReply } from '../../run/script.ts';

/**
 * A way to reach models. Requests and replies have the shape of Anthropic's Messages API, which is also the journal's
 * format, so a provider with another wire format translates. Retries, time limits and prices are not its concern.
 */
export interface ModelProvider {
  /** Set if the provider can reach no model, as when it has no credentials. */
  unreachable?: { why: string; hint: string };
  /** What a model can do. Called before every turn. The provider guesses whatever it cannot find out. */
  profile(model: string): Promise<ModelProfile>;
  /** Makes one attempt. A failure, an abort too, is returned as a `Fault`. */
  call(request: ModelRequest, options: CallOptions & { onReceived(characters: number): void }): Promise<Attempt>;
  /** Finds out, at no cost, what would keep these models from answering. */
  diagnose(models: string[]): Promise<{ status: 'warning' | 'fault'; detail: string; mend: string } | undefined>;
}

export interface ModelProfile {
  window: number;
  maxTokens: number;
  thinking: boolean;
}

export type ModelRequest = Omit<Anthropic.MessageCreateParams, 'stream'>;
export type TokenCounts = Partial<Anthropic.Usage>;

export interface CallOptions {
  signal?: AbortSignal;
  onDelta?(kind: Delta['data']['kind'], text: string): void;
  /** The whole request, already encoded as JSON. Where it is given, `request.messages` is empty. */
  body?: Buffer;
  /** What the run's script has for this turn. With it, the call goes to the scripted provider. */
  scripted?: ScriptedReply;
}

export interface Reply {
  content: Block[];
  stopReason: string;
  stopDetail?: string;
  fault?: undefined;
}

/** What went wrong with a model call, by what can be done about it. */
export type Fault = { message: string } & (
  | { kind: 'passing'; retryAfterMs?: number; rateLimit: boolean }
  | { kind: 'overflow'; excessTokens?: number }
  | { kind: 'repairable'; drop: 'thinking' | 'media' }
  | { kind: 'lasting'; code: string }
);

export type Attempt = (Reply | { fault: Fault }) & {
  /** What the provider had counted, unchecked, and whether the reply had ended by then. Unset if no reply began. */
  reported?: { counts: TokenCounts | undefined; finished: boolean };
};
