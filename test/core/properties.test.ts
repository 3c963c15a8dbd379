import { mkdirSync, rmSync, symlinkSync } from 'node:fs';
import { afterAll, expect, test } from '@jest/globals';
import fc from 'fast-check';
import { newGuardState } from '../../src/core/run/guard-state.ts';
import { matchesPattern, reasonsToAsk } from '../../src/core/run/policy.ts';
import { shorten } from '../../src/core/run/results.ts';
import { redactor } from '../../src/core/run/text.ts';
import { readLines } from '../../src/core/workspace/lines.ts';
import { editMasked } from '../../src/core/workspace/masked-edit.ts';
import { locate } from '../../src/core/workspace/paths.ts';
import { scratchFolder, writeFiles } from '../support/helpers.ts';
import { runSetup } from '../support/run-setup.ts';

const replaceText = (file, old, next, all) => editMasked(['notes.md'], file, { old, new: next, all });

fc.configureGlobal({ seed: Number(process.env.SEED ?? 1), numRuns: 300 });
const folder = scratchFolder();
afterAll(() => rmSync(folder, { recursive: true }));
const textOf = (...pieces) => fc.array(fc.constantFrom(...pieces), { maxLength: 30 }).map((parts) => parts.join(''));

test('a path is refused, or lies inside the workspace with every link resolved', async () => {
  const root = `${folder}/root`;
  mkdirSync(`${root}/sub`, { recursive: true });
  for (const [name, target] of Object.entries({
    up: '..',
    in: 'sub',
    loop: 'loop',
    nowhere: `${folder}/missing`,
    'sub/back': '../up/root',
  })) {
    symlinkSync(target, `${root}/${name}`);
  }
  const names = fc.constantFrom(
    '..',
    '.',
    '',
    'up',
    'in',
    'loop',
    'nowhere',
    'sub',
    'back',
    'root',
    'root-2',
    'new',
    folder,
  );
  await fc.assert(
    fc.asyncProperty(fc.array(names, { maxLength: 6 }), async (parts) => {
      const outcome = await locate(root, parts.join('/')).catch((error) => error);
      if (outcome instanceof Error) return expect(['outside_workspace', 'bad_path']).toContain(outcome.code);
      expect(`${outcome.absolute}/`.startsWith(`${root}/`)).toBe(true);
      expect(outcome.path).not.toMatch(/^(\.\.|up|in|loop|nowhere|sub\/back)(\/|$)/);
    }),
  );
});

test('an edit changes what it was asked to and no other byte, whichever line ends the file and the model use', () => {
  const around = fc.array(fc.constantFrom(0x61, 0x0a, 0x0d, 0xff, 0xef, 0xbb, 0xbf)).map(Buffer.from);
  const lines = textOf('a', '\n', 'é', '$&');
  const ending = fc.constantFrom('\n', '\r\n');
  fc.assert(
    fc.property(around, around, lines, lines, ending, ending, (before, after, old, next, inFile, fromModel) => {
      fc.pre(old !== next);
      const marked = (text, end) => `<${text}>\n`.replaceAll('\n', end);
      const fileWith = (text) => Buffer.concat([before, Buffer.from(marked(text, inFile)), after]);
      expect(replaceText(fileWith(old), marked(old, fromModel), marked(next, fromModel), false).bytes).toEqual(
        fileWith(next),
      );
    }),
  );
});

test('replacing every occurrence is what replaceAll would do', () => {
  const text = textOf('a', 'b', '\n');
  fc.assert(
    fc.property(
      text,
      textOf('a', 'b').map((old) => old.slice(0, 2)),
      text,
      (file, old, next) => {
        fc.pre(old !== '' && old !== next && file.includes(old));
        expect(replaceText(Buffer.from(file), old, next, true).bytes.toString()).toBe(file.replaceAll(old, next));
      },
    ),
  );
});

test('each new line ends as the line that it is put in does, wherever the occurrences are', () => {
  const lines = fc.array(fc.tuple(textOf('a', ','), fc.constantFrom('\n', '\r\n')), { minLength: 1 });
  fc.assert(
    fc.property(lines, textOf('a', ','), (ended, rest) => {
      const all = [...ended, [`${rest},`, ended.at(-1)[1]]];
      const fileOf = (edit) =>
        all
          .map(([text, end]) => edit(text, end) + end)
          .join('')
          .trimEnd();
      const edited = replaceText(Buffer.from(fileOf((text) => text)), ',', '\n,', true);
      expect(edited.bytes.toString()).toBe(fileOf((text, end) => text.replaceAll(',', `${end},`)));
    }),
  );
});

test('a cut result is well formed, and says exactly where the rest begins', () => {
  fc.assert(
    fc.property(textOf('a', '😀', '\n'), fc.integer({ min: 5, max: 40 }), (text, length) => {
      const shown = shorten(text, 'call', length);
      if (text.length <= length) return expect(shown).toBe(text);
      const [, start, missing, offset, end] = /^([^]*)\n\n\[Cut: (\d+) .*"offset":(\d+).*\]\n\n([^]*)$/.exec(shown);
      expect(shown.isWellFormed()).toBe(true);
      expect(start + text.slice(Number(offset), Number(offset) + Number(missing)) + end).toBe(text);
    }),
  );
});

test('reading a file range by range gives the file', async () => {
  await fc.assert(
    fc.asyncProperty(
      textOf('a', '\n', '\r\n', '語'),
      fc.integer({ min: 1, max: 5 }),
      fc.integer({ min: 1, max: 12 }),
      async (text, limit, budget) => {
        writeFiles(folder, { lines: text });
        let read = '';
        for (
          let first = 1, range;
          (range = await readLines(`${folder}/lines`, { first, limit, budget })).lines > 0;
          first += range.lines
        )
          read += range.bytes;
        expect(read).toBe(text);
      },
    ),
    { numRuns: 60 },
  );
});

test('a tool pattern treats only the star as special', () => {
  fc.assert(
    fc.property(
      textOf('a', '.', '/', '*').map((pattern) => pattern.slice(0, 6)),
      textOf('a', '.', '/').map((name) => name.slice(0, 5)),
      (pattern, name) => {
        const asRegExp = new RegExp(`^${pattern.replaceAll('.', '\\.').replaceAll('*', '.*')}$`);
        expect(matchesPattern(pattern, name)).toBe(asRegExp.test(name));
      },
    ),
    { numRuns: 2000 },
  );
});

test('an external call runs unasked only by a grant or the operator, and nothing waives a concern', () => {
  const maybe = (...values) => fc.constantFrom(undefined, ...values);
  const facts = fc.record({
    tool: fc.constant('send'),
    effect: fc.constantFrom('read', 'write', 'external'),
    approval: maybe('always', 'never'),
    concern: maybe('A concern.'),
    grant: maybe('run', 'agent'),
  });
  fc.assert(
    fc.property(facts, fc.subarray(['send', 's*', 'other']), fc.boolean(), (call, ask, restricted) => {
      const setup = runSetup('run', { ask });
      const { binding, routine } = reasonsToAsk({ setup, guardState: { ...newGuardState(setup), restricted } }, call);
      const asks = binding.length + routine.length > 0;
      const mustAsk =
        call.concern !== undefined ||
        call.approval === 'always' ||
        (restricted && call.effect !== 'read') ||
        (call.effect === 'external' && !call.grant && call.approval !== 'never') ||
        (ask.some((pattern) => pattern !== 'other') && call.grant !== 'run');
      expect(asks).toBe(mustAsk);
    }),
  );
});

test('a secret that holds another is hidden whole', () => {
  const redact = redactor(['account-0123456789', 'account-0123456789:hunter2']);
  expect(redact('Sent account-0123456789:hunter2.')).toBe('Sent [redacted].');
});
