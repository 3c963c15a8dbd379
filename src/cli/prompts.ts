import { isCancel, select, text } from '@clack/prompts';
import type { Client } from '../client/index.ts';
import type { Approval } from '../core/run/approvals.ts';
import type { Decision } from '../core/run/events.ts';
import { parseJson } from '../core/run/json.ts';
import { messageOf, Problem } from '../core/run/problem.ts';
import type { Question } from '../core/run/run.ts';
import { asJson, paint, plain } from './terminal.ts';

/** The person pressed Ctrl-C at a prompt, or it was answered from elsewhere. */
export class Dismissed extends Error {}

async function answered(prompt: Promise<string | symbol>): Promise<string> {
  const value = await prompt;
  if (isCancel(value)) throw new Dismissed();
  return value as string;
}

function invalidJson(value = ''): string | undefined {
  try {
    parseJson(value);
    return undefined;
  } catch (error) {
    return messageOf(error);
  }
}

async function chooseDecision({ tool, input, rememberable }: Approval, signal: AbortSignal): Promise<Decision> {
  const options = [
    { value: 'approve', label: 'Approve' },
    ...(rememberable ? [{ value: 'remember', label: 'Approve, and do not ask again in this run' }] : []),
    { value: 'edit', label: 'Edit the input, then approve' },
    { value: 'deny', label: 'Deny' },
  ];
  switch (await answered(select({ message: `Allow ${plain(tool)}?`, options, signal }))) {
    case 'approve':
      return { decision: 'approve' };
    case 'remember':
      return { decision: 'approve', remember: 'run' };
    case 'edit': {
      const initialValue = asJson(input, 0);
      const edited = await answered(text({ message: 'Input, as JSON', initialValue, validate: invalidJson, signal }));
      return { decision: 'approve', input: parseJson(edited) };
    }
    default: {
      const reason = await answered(text({ message: 'Why? The agent reads this.', signal }));
      return { decision: 'deny', reason: reason || undefined };
    }
  }
}

export async function promptForDecision(client: Client, approval: Approval, signal: AbortSignal): Promise<void> {
  const decision = await chooseDecision(approval, signal);
  try {
    await client.call('approvals.decide', { id: approval.id, ...decision });
  } catch (error) {
    if (!(error instanceof Problem) || error.status === 403) throw error;
    console.log(paint('red', error.message));
    if (error.status !== 409) await promptForDecision(client, approval, signal);
  }
}

export async function promptForAnswer(
  client: Client,
  id: string,
  { id: questionId, options = [] }: Question,
  signal: AbortSignal,
): Promise<void> {
  const choices = [...options.map((value) => ({ value, label: plain(value) })), { value: '', label: 'Something else' }];
  const chosen = options.length > 0 ? await answered(select({ message: 'Your answer', options: choices, signal })) : '';
  const validate = (value = ''): string | undefined => (value.trim() ? undefined : 'Type an answer.');
  const answer = chosen || (await answered(text({ message: 'Your answer', validate, signal })));
  await client.call('runs.message', { id, questionId, text: answer });
}
