import { matchesPattern } from '../../core/run/policy.ts';
import { invalidFile, notFound } from '../../core/run/problem.ts';
import { parseYaml, readFrom } from '../../core/workspace/documents.ts';
import { namesIn } from '../../core/workspace/paths.ts';
import type { Workspace } from '../../core/workspace/workspace.ts';
import { EvalCase } from './case.ts';
import { Baseline } from './evaluation.ts';

export interface CaseFile {
  name: string;
  path: string;
  read(): Promise<string>;
}

const YAML = /\.ya?ml$/i;
/** The baseline, notes, and what editors and file managers leave behind. */
const NOT_A_CASE = /^(baseline\.json|readme.*|thumbs\.db|desktop\.ini|[.~#].*|.*(~|\.bak|\.orig|\.swp))$/i;

export const casePath = (agent: string, name: string): string => `evals/${agent}/${name}.yaml`;
export const baselinePath = (agent: string): string => `evals/${agent}/baseline.json`;

/** A stray file is listed too, and fails when read: a case that is never run would go unnoticed. */
export async function listCaseFiles(workspace: Workspace, agent: string): Promise<CaseFile[]> {
  const folder = `evals/${agent}`;
  const entries = (await namesIn(await workspace.locate(folder))) ?? [];
  const files = entries.filter((file) => (YAML.test(file) ? !/^[.~#]/.test(file) : !NOT_A_CASE.test(file))).sort();
  const byName = new Map<string, string[]>();
  return files.map((file) => {
    const [name, path] = [file.replace(YAML, '').normalize(), `${folder}/${file}`];
    if (YAML.test(file)) byName.set(name, [...(byName.get(name) ?? []), file]);
    async function read(): Promise<string> {
      if (!YAML.test(file)) throw invalidFile(path, `a case must be a .yaml file, directly in ${folder}/.`);
      const twin = byName.get(name)?.find((other) => other !== file);
      if (twin) throw invalidFile(path, `${twin} has the same name.`);
      return (await readFrom(workspace, path)) ?? Promise.reject(notFound('case', name));
    }
    return { name, path, read };
  });
}

/** Every tool that a case refers to, by field. */
function toolsNamedIn({ expect, approvals, real }: EvalCase): Record<string, string[]> {
  const names = (patterns: { tool: string }[] = []): string[] => patterns.map(({ tool }) => tool);
  const [calls, forbidden] = [names(expect.calls), names(expect.forbidden)];
  return { 'expect.calls': calls, 'expect.forbidden': forbidden, approvals: names(approvals), real };
}

/** Parses a case, and checks its tools' names: a misspelt one under `forbidden` would be a check that cannot fail. */
export function parseCase(
  text: string,
  path: string,
  findUnknownTool: (patterns: string[]) => string | undefined,
): EvalCase {
  const parsed = parseYaml(EvalCase, text, path);
  const isCanned = (pattern: string): boolean => parsed.results.some(({ tool }) => matchesPattern(pattern, tool));
  for (const [field, patterns] of Object.entries(toolsNamedIn(parsed))) {
    const unknown = findUnknownTool(patterns.filter((pattern) => !isCanned(pattern)));
    if (unknown) throw invalidFile(path, `${field}: there is no tool ${JSON.stringify(unknown)}.`);
  }
  return parsed;
}

export async function readBaseline(workspace: Workspace, agent: string): Promise<Baseline | null> {
  const text = await readFrom(workspace, baselinePath(agent));
  return text === undefined ? null : parseYaml(Baseline, text, baselinePath(agent));
}

/** One line for each case, so that a diff shows which of them moved. */
export function renderBaseline(baseline: Baseline): string {
  const { cases, ...head } = Baseline.parse(baseline);
  const rounded = (_: string, value: unknown): unknown =>
    typeof value === 'number' ? Number(value.toPrecision(6)) : value;
  const fields = Object.entries(head).map(([field, value]) => `  "${field}": ${JSON.stringify(value)},`);
  const lines = cases.map((score) => `    ${JSON.stringify(score, rounded)}`);
  return ['{', ...fields, '  "cases": [', lines.join(',\n'), '  ]', '}', ''].join('\n');
}
