import { spawnSync } from 'node:child_process';
import { copyFileSync, rmSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { expect, test } from '@jest/globals';
import { scratchFolder, writeFiles } from '../support/helpers.ts';

const FORBIDDEN = {
  'core/a.ts': [
    '../features/mcp/index.ts',
    './../features/index.ts',
    '../../src/server/log.ts',
    '../index.ts',
    'dogged',
  ],
  'core/run/a.ts': ['../hooks.ts', './../../features/mcp/index.ts'],
  'core/journal/a.ts': ['../../features/mcp/index.ts', '../../client/index.ts', '../tools/tool.ts'],
  'features/web/a.ts': [
    '../mcp/source.ts',
    '../mcp/index-of.ts',
    '../shell/bubblewrap/index.ts',
    '../../features/mcp/source.ts',
    '../../features/index.ts',
    '../index.ts',
    '../../server/log.ts',
  ],
  'features/web/inner/a.ts': ['../../mcp/source.ts', '../../index.ts'],
  'features/web/workflows.ts': ['../mcp/source.ts', '../../core/core.ts', 'node:fs/promises'],
  'server/a.ts': ['../features/mcp/source.ts', '../features/mcp/index-of.ts', '../cli/main.ts'],
};

const ALLOWED = {
  'core/journal/a.ts': ['../run/text.ts', './index.ts', '@temporalio/client'],
  'features/web/a.ts': ['../mcp/index.ts', '../../core/journal/index.ts', './inner/a.ts'],
  'features/web/inner/a.ts': ['../a.ts', '../../mcp/index.ts', '../../../core/core.ts'],
  'features/web/workflows.ts': ['./protocol.ts', '../../core/run/text.ts'],
  'server/a.ts': ['../features/index.ts', '../features/mcp/index.ts'],
};

const FORMS = [
  (path) => `import '${path}';`,
  (path) => `export * from '${path}';`,
  (path) => `await import('${path}');`,
];

/** Writes each import in each form, and returns the lines with whether the linter refused them. */
function lint(imports) {
  const root = scratchFolder();
  copyFileSync('.oxlintrc.json', join(root, '.oxlintrc.json'));
  const lines = Object.entries(imports).flatMap(([name, paths]) => {
    const file = join('src', name);
    const texts = paths.flatMap((path) => FORMS.map((form) => form(path)));
    writeFiles(root, { [file]: texts.join('\n') });
    return texts.map((text, index) => ({ place: `${file}:${index + 1}:`, text }));
  });
  const { stdout } = spawnSync(resolve('node_modules/.bin/oxlint'), ['--format=unix'], { cwd: root, encoding: 'utf8' });
  rmSync(root, { recursive: true });
  const refusals = stdout.split('\n').filter((line) => line.includes('no-restricted-imports'));
  return lines.map((line) => ({ ...line, refused: refusals.some((refusal) => refusal.startsWith(line.place)) }));
}

test('the linter refuses an import that points the wrong way, however its path is spelt', () => {
  expect(lint(FORBIDDEN).filter(({ refused }) => !refused)).toEqual([]);
});

test('the linter lets a feature import the core, its own files and the index of another', () => {
  expect(lint(ALLOWED).filter(({ refused }) => refused)).toEqual([]);
});
