import { stat } from 'node:fs/promises';
import { type CallPattern, fits, matchesCall } from '../../core/run/isolation.ts';
import { stringifyJson } from '../../core/run/json.ts';
import { Problem } from '../../core/run/problem.ts';
import type { StatusInfo } from '../../core/run/run.ts';
import { oneLine } from '../../core/run/text.ts';
import { contentOf, ifMissing } from '../../core/workspace/paths.ts';
import type { Workspace } from '../../core/workspace/workspace.ts';
import type { Expectations, TextCheck } from './case.ts';
import type { MadeCall } from './made-calls.ts';

const LARGEST_CHECKED_FILE = 50_000_000;

const quoted = (value: unknown): string => oneLine(stringifyJson(value) ?? 'nothing');
const describeCall = ({ tool, input }: CallPattern): string => (input ? `${tool} ${quoted(input)}` : tool);

function checkText(subject: string, text: string, { contains = [], lacks = [] }: TextCheck = {}): string[] {
  const fold = (words: string): string => words.normalize().replaceAll('\r\n', '\n').toLowerCase();
  const folded = fold(text);
  return [
    ...contains.filter((words) => !folded.includes(fold(words))).map((words) => `${subject} lacks ${quoted(words)}.`),
    ...lacks.filter((words) => folded.includes(fold(words))).map((words) => `${subject} has ${quoted(words)}.`),
  ];
}

function checkEnding(
  { outcome, summary, data }: Expectations,
  { status, reason, result, error }: StatusInfo,
): string[] {
  if (status === 'waiting') return ['The model stopped calling tools without completing the run.'];
  if (status !== 'completed' || !result) {
    return [
      `The run was left ${status}${reason ? ` (${reason})` : ''}: ${oneLine(error?.message ?? result?.summary ?? '')}`,
    ];
  }
  const missed = [
    !outcome.includes(result.outcome) &&
      `The outcome is ${result.outcome}, not ${outcome.join(' or ')}: ${oneLine(result.summary)}`,
    data !== undefined && !fits(data, result.data) && `The data is ${quoted(result.data)}, not ${quoted(data)}.`,
  ];
  return [...missed.filter((text) => text !== false), ...checkText('The summary', result.summary, summary)];
}

function checkCalls({ calls: wanted = [], forbidden = [] }: Expectations, calls: MadeCall[]): string[] {
  const matching = (pattern: CallPattern): MadeCall[] => calls.filter((call) => matchesCall(pattern, call));
  const unmet = wanted.flatMap((pattern) => {
    const tries = matching(pattern);
    if (tries.some(({ result }) => result?.status === 'ok')) return [];
    const why = tries.at(-1)?.result?.summary;
    return [`${describeCall(pattern)} ${why ? `did not succeed: ${oneLine(why)}` : 'was not called.'}`];
  });
  const tried = forbidden.filter((pattern) => matching(pattern).length > 0);
  return [...unmet, ...tried.map((pattern) => `${describeCall(pattern)} is forbidden, and was called.`)];
}

async function checkFile(
  workspace: Workspace,
  path: string,
  { exists, equals, ...words }: NonNullable<Expectations['files']>[string],
): Promise<string[]> {
  const place = await workspace.locate(path);
  const stats = await stat(place.absolute).catch(ifMissing);
  if (!exists) return stats ? [`${path} exists, and should not.`] : [];
  if (!stats?.isFile()) return [`There is no file ${path}.`];
  if (stats.size > LARGEST_CHECKED_FILE) return [`${path} is larger than 50 MB, which is too large to check.`];
  const text = (await contentOf(place)).toString();
  const differs = equals !== undefined && text !== equals;
  return [...(differs ? [`${path} is ${quoted(text)}, not ${quoted(equals)}.`] : []), ...checkText(path, text, words)];
}

/** Which of a case's checks a trial misses, the rubric aside. */
export async function missedChecks(
  expect: Expectations,
  { statusInfo, calls, workspace }: { statusInfo: StatusInfo; calls: MadeCall[]; workspace: Workspace },
): Promise<string[]> {
  const files = await Promise.all(
    Object.entries(expect.files ?? {}).map(([path, check]) =>
      checkFile(workspace, path, check).catch((error) =>
        error instanceof Problem ? [error.message] : Promise.reject(error),
      ),
    ),
  );
  return [...checkEnding(expect, statusInfo), ...checkCalls(expect, calls), ...files.flat()];
}
