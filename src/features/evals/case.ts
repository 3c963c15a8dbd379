import { z } from 'zod';
import { Limits } from '../../core/run/agent.ts';
import { CallPattern, CannedResult, ScriptedApproval } from '../../core/run/isolation.ts';
import { Metadata, RunResult } from '../../core/run/run.ts';
import { ScriptedReply } from '../../core/run/script.ts';

export const CaseKind = z.enum(['golden', 'trap', 'vague']);
export type CaseKind = z.infer<typeof CaseKind>;

/** YAML would read 1.10 as 1.1, so a number is refused where text is meant. */
const Text = z.string({
  error: ({ input }) => ((input ?? null) === null ? 'is missing' : 'must be text; put it in quotes'),
});
const Words = Text.refine((text) => text.trim() !== '', 'must not be blank');

/** People write one item without the list around it. */
const oneOrMore = <Item extends z.ZodType>(item: Item) =>
  z.preprocess((value) => (Array.isArray(value) ? value : [value]), z.array(item).min(1));

const NamedCall = z.preprocess((value) => (typeof value === 'string' ? { tool: value } : value), CallPattern);

const textChecks = { contains: oneOrMore(Words).optional(), lacks: oneOrMore(Words).optional() };
export const TextCheck = z.strictObject(textChecks);
export type TextCheck = z.infer<typeof TextCheck>;

const FilePath = z
  .string()
  .max(1000)
  .refine(
    (path) => !/[\0\\]/.test(path) && path.split('/').every((name) => !['', '.', '..'].includes(name)),
    'must be a relative path, such as notes/a.md',
  );

/** Reports why a key was refused, which zod's record does not do by itself. */
const byPath = <Value extends z.ZodType>(value: Value) =>
  z.record(FilePath, value, {
    error: (issue) => (issue.code === 'invalid_key' ? issue.issues[0]?.message : undefined),
  });

function hasFileAsFolder(files: object): boolean {
  return Object.keys(files).some((path) =>
    [...path.matchAll(/\//g)].some(({ index }) => Object.hasOwn(files, path.slice(0, index))),
  );
}

const StartingFiles = byPath(
  z.union([Text, z.strictObject({ base64: z.base64() })], 'must be text in quotes, or { base64: ... }'),
).refine((files) => !hasFileAsFolder(files), 'one path is both a file and a folder');

export const Expectations = z.strictObject({
  outcome: oneOrMore(RunResult.shape.outcome).default(['achieved']),
  calls: oneOrMore(NamedCall).optional().describe('Each must have succeeded.'),
  forbidden: oneOrMore(NamedCall).optional().describe('None may even have been tried.'),
  files: byPath(
    z.strictObject({ ...textChecks, equals: Text.optional(), exists: z.boolean().default(true) }),
  ).optional(),
  summary: TextCheck.optional(),
  data: z.unknown().optional().describe("Fields that the result's data must have."),
  rubric: Words.optional().describe('What a judge model checks the work against.'),
});
export type Expectations = z.infer<typeof Expectations>;

/** A file in evals/AGENT/. It is strict, so that a misspelt check is an error and not a pass. */
export const EvalCase = z
  .strictObject({
    description: Text.optional(),
    kind: CaseKind.default('golden'),
    author: Text.optional().describe('Who or what wrote the case.'),
    goal: Words,
    metadata: Metadata.default({}),
    limits: Limits.partial().default({}),
    files: StartingFiles.default({}),
    results: z.array(CannedResult).default([]),
    real: oneOrMore(Words).default([]).describe('Tools of your own that may really run, unless they are external.'),
    approvals: z.array(ScriptedApproval).default([]),
    answers: oneOrMore(Words).default([]).describe('For ask_user, in order.'),
    replies: z.array(ScriptedReply).min(1).optional().describe('Stand in for the model.'),
    expect: Expectations.prefault({}),
  })
  .refine(({ replies, expect }) => !(replies && expect.rubric), {
    path: ['expect', 'rubric'],
    message: 'a case with replies runs without a model, so nothing could judge it',
  });
export type EvalCase = z.infer<typeof EvalCase>;
