import { homedir } from 'node:os';
import { isAbsolute, resolve } from 'node:path';
import { z } from 'zod';
import { HostRules } from '../../core/network/addresses.ts';

const listOf = <Item extends z.ZodType>(item: Item) =>
  z
    .array(item)
    .nullish()
    .transform((items) => items ?? []);

const ReadablePath = z
  .string()
  .transform((path) => path.replace(/^~(?=\/|$)/, homedir()))
  .refine(isAbsolute, 'must start with / or ~/')
  .transform((path) => resolve(path));

export const ShellSettings = z.strictObject({
  hosts: HostRules,
  read: listOf(ReadablePath),
  env: listOf(z.string().regex(/^[A-Za-z_]\w*$/, 'must be the name of a variable, without a value')),
  snapshot: z
    .strictObject({ files: z.int().positive().default(200_000), megabytes: z.number().positive().default(2000) })
    .prefault({}),
});
export type ShellSettings = z.output<typeof ShellSettings>;
