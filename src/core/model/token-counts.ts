import { z } from 'zod';
import type { TokenCounts } from './providers/provider.ts';

const CHARACTERS_PER_TOKEN = 4;

/** A plausible token count, which also fits the store's integer column. */
const Count = z.int32().nonnegative();

/** What Dogged itself saw of a call, for estimating token counts. */
export interface Observed {
  /** The request as JSON. A function, because it is rarely needed and costly to build. */
  sent(): string;
  receivedCharacters: number;
  /** The API counts the output only at the end of a reply. */
  finished: boolean;
}

const tokensIn = (characters: number): number => Math.ceil(characters / CHARACTERS_PER_TOKEN);
const withoutBase64 = (json: string): string => json.replace(/"data":"[\w+/=]*"/g, '');

/**
 * The token counts to charge for a call that the API began to answer. A missing or impossible count, such as a negative
 * one, is estimated from the length of the text, so that the limits still apply.
 */
export function countsToBook(
  reported: TokenCounts | undefined,
  { sent, receivedCharacters, finished }: Observed,
): { counts: TokenCounts; estimated: boolean } {
  const checked = [
    reported?.input_tokens,
    reported?.output_tokens,
    reported?.cache_read_input_tokens ?? 0,
    reported?.cache_creation_input_tokens ?? 0,
  ].map((count) => Count.safeParse(count).data);
  const [input, output, cacheRead = 0, cacheWrite = 0] = checked;
  const counts = {
    input_tokens: input ?? Math.max(tokensIn(withoutBase64(sent()).length) - cacheRead - cacheWrite, 0),
    output_tokens: finished && output !== undefined ? output : Math.max(output ?? 0, tokensIn(receivedCharacters)),
    cache_read_input_tokens: cacheRead,
    cache_creation_input_tokens: cacheWrite,
  };
  return { counts, estimated: checked.includes(undefined) || counts.output_tokens !== output };
}
