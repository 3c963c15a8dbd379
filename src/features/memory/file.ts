import { stringify } from 'yaml';
import { z } from 'zod';
import { OWNER } from '../../core/run/actor.ts';
import { invalidFile } from '../../core/run/problem.ts';
import { paragraphs } from '../../core/run/text.ts';
import { parseFrontMatter } from '../../core/workspace/documents.ts';
import { hashOf } from '../../core/workspace/hashes.ts';
import { audienceOf, EVERYONE, type Served } from './audience.ts';
import { MemoryKind } from './schemas.ts';

export const MEMORY_FOLDER = 'memory';
export const ARCHIVE_FOLDER = 'archive';

/** YAML makes a number of `subject: 2024`, and null of a key with nothing after it. */
const Label = z
  .union([z.string(), z.number()])
  .transform((value) => String(value).trim() || undefined)
  .nullish();

const inAnyCase = <Schema extends z.ZodType>(schema: Schema) =>
  z.preprocess((value) => (typeof value === 'string' ? value.trim().toLowerCase() : value), schema.nullish());

const Time = z
  .string()
  .refine((text) => /^\d{4}-\d\d-\d\d/.test(text) && Date.parse(text) >= 0, 'must be a date such as 2026-01-31');

/** Keys that Dogged does not know are kept, because note-taking programs add their own. */
const FrontMatter = z.looseObject({
  kind: inAnyCase(MemoryKind),
  subject: Label,
  user: Label,
  source: Label,
  audience: Label,
  created: Time.nullish(),
  rating: inAnyCase(z.enum(['good', 'bad'])),
  goal: Label,
  summarises: z.array(z.string()).nullish(),
});
export type FrontMatter = z.output<typeof FrontMatter>;

/** One state of a memory's file. It never changes: an edit makes another. */
export interface Memory {
  id: string;
  /** Within memory/. */
  path: string;
  text: string;
  front: FrontMatter;
  kind: MemoryKind;
  /** The only user whose runs may see it. */
  privateTo: string | undefined;
  /** If set, only runs for which `audienceOf` returns this value may see the memory. */
  audience: string | undefined;
  createdAt: string;
  /** A hash of the fields that search and visibility depend on. */
  print: string;
}

export type Admits = (memory: Memory) => boolean;

export const idOf = (path: string): string => path.replace(/\.md$/, '');

export const isArchived = ({ id }: Pick<Memory, 'id'>): boolean => id.startsWith(`${ARCHIVE_FOLDER}/`);

export function isForUser(user: string): Admits {
  return ({ privateTo }) => privateTo === undefined || privateTo === user;
}

export function isForRun(run: Served): Admits {
  const [isUsers, own] = [isForUser(run.user), audienceOf(run)];
  return (memory) => isUsers(memory) && (memory.audience ?? own) === own;
}

/** A comment on a run says little by itself, so it is also found by that run's goal. */
export function searchedText({ front, text }: Pick<Memory, 'front' | 'text'>): string {
  return paragraphs(front.subject, text, front.goal);
}

/** The same for subjects that differ only in letter case, width or spacing. */
export function subjectKey(subject: string | null | undefined): string {
  return (subject ?? '').normalize('NFKC').toLowerCase().replace(/\s+/g, ' ').trim();
}

function memoryOf(path: string, front: FrontMatter, text: string, createdAt: string): Memory {
  const kind = front.kind ?? 'conclusion';
  const privateTo = kind === 'preference' ? (front.user ?? OWNER.user) : undefined;
  const audience = front.audience === EVERYONE ? undefined : (front.audience ?? undefined);
  const facts = [kind, privateTo, front.rating, searchedText({ front, text })];
  const print = hashOf(JSON.stringify(audience ? [...facts, audience] : facts));
  return { id: idOf(path), path, text, front, kind, privateTo, audience, createdAt, print };
}

export function withAudience({ path, front, text, createdAt }: Memory, audience: string): Memory {
  return memoryOf(path, { ...front, audience }, text, createdAt);
}

/** A file without `created` dates from when it was last changed. */
export function parseMemory(path: string, source: string, modified: Date): Memory {
  const name = `${MEMORY_FOLDER}/${path}`;
  const { settings: front, body: text } = parseFrontMatter(FrontMatter, source, name);
  if (text === '') throw invalidFile(name, 'it has no text.');
  // Ignoring `Kind: preference` would show a private memory to everyone.
  const miscased = Object.keys(front).find(
    (key) => key !== key.toLowerCase() && Object.hasOwn(FrontMatter.shape, key.toLowerCase()),
  );
  if (miscased) throw invalidFile(name, `${miscased}: write it in lower case.`);

  return memoryOf(path, front, text, (front.created ? new Date(front.created) : modified).toISOString());
}

export function formatMemory(front: FrontMatter, text: string): string {
  const given = Object.fromEntries(Object.entries(front).filter(([, value]) => value !== null && value !== undefined));
  return `---\n${stringify(given, { lineWidth: 0 })}---\n${text.trim()}\n`;
}
