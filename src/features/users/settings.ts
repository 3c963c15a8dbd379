import { z } from 'zod';
import type { Core } from '../../core/core.ts';
import { Limits, ToolPatterns } from '../../core/run/agent.ts';
import { settingsOf } from '../../core/settings.ts';

/** What the operator allows each user of a role. */
export const Allowance = z.strictObject({
  tools: ToolPatterns.optional().describe('The only tools that their runs may use, by name or glob.'),
  limits: Limits.partial().default({}).describe("The most that one run's limits may be."),
  dailyUsd: z.number().nonnegative().optional().describe('The most that one user may spend in a UTC day.'),
  requestsPerMinute: z.int().positive(),
});
export type Allowance = z.infer<typeof Allowance>;

function allowing(requestsPerMinute: number) {
  const allowance = Allowance.extend({
    requestsPerMinute: Allowance.shape.requestsPerMinute.default(requestsPerMinute),
  });
  // A role with all its lines commented out is null in YAML.
  return z.preprocess((given) => given ?? {}, allowance).prefault({});
}

export const AccessSettings = z.strictObject({
  roles: z
    .strictObject({
      viewer: allowing(6000),
      member: allowing(6000),
      approver: allowing(6000),
      owner: allowing(600_000),
    })
    .prefault({}),
  /** From one address. */
  failedSignInsPerMinute: z.int().positive().default(60),
  /** Whether a `decide` signal, which has no identity, still counts once there are users besides the owner. */
  decideBySignal: z.boolean().default(false),
});
export type AccessSettings = z.infer<typeof AccessSettings>;

const LIMIT_NAMES = Limits.keyof().options;

/** The first of the given limits that is higher than allowed. */
export function excessive(limits: Partial<Limits>, { limits: most }: Allowance): keyof Limits | undefined {
  return LIMIT_NAMES.find((name) => (limits[name] ?? 0) > (most[name] ?? Infinity));
}

/** The limits, lowered to what is allowed. Where they are within it, the same object comes back. */
export function capped(limits: Limits, { limits: most }: Allowance): Limits {
  const over = LIMIT_NAMES.filter((name) => (limits[name] ?? Infinity) > (most[name] ?? Infinity));
  return over.reduce((lowered, name) => ({ ...lowered, [name]: most[name] }), limits);
}

export const SETTINGS = { access: AccessSettings.prefault({}) };

export const accessSettings = (core: Pick<Core, 'settings'>): AccessSettings => settingsOf(core, SETTINGS).access;
