import { z } from 'zod';
import { RunRequest } from '../../core/operations/start-run.ts';
import { Limits } from '../../core/run/agent.ts';
import { lesser } from '../../core/run/limits.ts';
import { Metadata, type RunSetup } from '../../core/run/run.ts';

const SHORTHAND = /^@(yearly|monthly|weekly|daily|hourly|every (\d+[smhd])+)$/;

/** Six fields are refused: some programs read the first of them as seconds, and others the last as the year. */
export const Cron = z
  .string()
  .max(200)
  .trim()
  .overwrite((cron) => cron.replace(/\s+/g, ' '))
  .refine(
    (cron) => SHORTHAND.test(cron) || (/^[\w*/,\- ]+$/.test(cron) && [5, 7].includes(cron.split(' ').length)),
    'must be five fields (minute hour day month weekday) such as "0 16 * * FRI", or @daily, @hourly or "@every 15m"',
  );

function canonicalZone(timeZone: string): string | undefined {
  if (!/^[a-z]/i.test(timeZone)) return undefined;
  try {
    return new Intl.DateTimeFormat('en', { timeZone }).resolvedOptions().timeZone;
  } catch {
    return undefined;
  }
}

/** Corrects a zone's letter case. An alias is kept as it was written. */
function inProperCase(zone: string): string {
  const canonical = canonicalZone(zone);
  return canonical?.toLowerCase() === zone.toLowerCase() ? canonical : zone;
}

export const TimeZone = z
  .string()
  .max(100)
  .trim()
  .refine(canonicalZone, 'must be an IANA time zone, such as Europe/Berlin')
  .overwrite(inProperCase);

/** If both day of month and day of week are given, cron fires on either but Temporal needs both. So it is split. */
export function cronExpressions(cron: string): string[] {
  const fields = cron.split(' ');
  const [day, weekday] = fields.length === 7 ? [3, 5] : [2, 4];
  const isGiven = (index: number): boolean => fields[index]?.startsWith('*') === false;
  if (!isGiven(day) || !isGiven(weekday)) return [cron];
  return [day, weekday].map((index) => fields.with(index, '*').join(' '));
}

export interface Timing {
  id: string;
  cron: string;
  timezone: string;
  paused: boolean;
}

/** The outcome of one firing of a schedule. */
export const Launch = z.object({
  at: z.string(),
  outcome: z.enum(['started', 'skipped', 'failed']),
  runId: z.string().nullable(),
  reason: z.string().nullable().describe('Why no run was started.'),
});
export type Launch = z.infer<typeof Launch>;

/** The restrictions that a schedule inherits from the runs that created or changed it. */
export const Bounds = z.object({
  allow: z.array(z.array(z.string())),
  ask: z.array(z.string()),
  limits: Limits,
  approvalSeconds: z.number().optional(),
  metadata: Metadata,
  unattended: z.boolean(),
  restricted: z.boolean(),
});
export type Bounds = z.infer<typeof Bounds>;

type Bounded = Omit<Bounds, 'restricted'>;

function lowerLimits(a: Limits, b: Limits): Limits {
  const seconds = lesser(a.seconds, b.seconds);
  return { turns: Math.min(a.turns, b.turns), usd: Math.min(a.usd, b.usd), ...(seconds !== undefined && { seconds }) };
}

/** The stricter of each restriction. Where the metadata differs `b` wins, because tools trust metadata. */
function narrower(a: Bounded, b: Bounded): Bounded {
  return {
    allow: [...a.allow, ...b.allow],
    ask: [...a.ask, ...b.ask],
    limits: lowerLimits(a.limits, b.limits),
    approvalSeconds: lesser(a.approvalSeconds, b.approvalSeconds),
    metadata: { ...a.metadata, ...b.metadata },
    unattended: a.unattended || b.unattended,
  };
}

export function joinBounds(earlier: Bounds | undefined, later: Bounds): Bounds {
  return earlier ? { ...narrower(later, earlier), restricted: earlier.restricted || later.restricted } : later;
}

/** A setup with no more tools, no fewer approvals and no higher limits than the bounds. */
export function withinBounds(setup: RunSetup, bounds: Bounds | undefined): RunSetup {
  if (!bounds) return setup;
  const lineage = bounds.restricted ? { depth: 0, restricted: true, wary: false } : undefined;
  return { ...setup, ...narrower(setup, bounds), lineage };
}

/** What a user says of a schedule: when, and the run to start. */
export const ScheduleRequest = z.strictObject({
  name: z.string().trim().min(1).max(200).optional(),
  cron: Cron.describe('Minute, hour, day, month and weekday: "0 16 * * FRI" is Fridays at 16:00.'),
  timezone: TimeZone.default('UTC').describe('The IANA time zone that `cron` is read in, such as Europe/Berlin.'),
  overlap: z.enum(['allow', 'skip']).default('allow').describe('What to do while an earlier run is unfinished.'),
  paused: z.boolean().default(false),
  ...RunRequest.omit({ files: true }).shape,
});

export const Schedule = z.object({
  id: z.string(),
  ...ScheduleRequest.shape,
  scope: z.string().nullable(),
  user: z.string().describe('Whose rights its runs have: whoever last changed it.'),
  bounds: Bounds.optional().describe('Set once an agent has made or changed it: what that run was held to.'),
  createdAt: z.string(),
  updatedAt: z.string(),
});
export type Schedule = z.output<typeof Schedule>;
