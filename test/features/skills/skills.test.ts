import { mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import { useApp } from '../../support/app.ts';
import { callTool, complete, together } from '../../support/model.ts';

const skill = (description, body = 'Do it well.') => `---\ndescription: ${description}\n---\n${body}`;

const app = useApp({
  files: {
    'skills/minutes/SKILL.md':
      '\ufeff---\r\nname: minutes\r\ndescription: >\r\n  Use when writing\r\n  minutes.\r\nlicense: MIT\r\nallowed-tools: Bash\r\n---\r\nList the absentees.',
    'skills/minutes/references/form.md': 'The form has three parts.',
    'skills/broken/SKILL.md': '---\ndescription: Use when: never\n---\nUnseen.',
    'skills/loose.md': skill('In the wrong place.'),
    'skills/README.md': 'Not a skill.',
    'private.md': 'PRIVATE',
  },
});
const readSkill = (input) => callTool('read_skill', input);

test.each([
  ['any run', {}],
  ['a scoped run with a narrow allow-list', { scope: 'acme', tools: ['sleep'] }],
])('%s is told the descriptions, and reads a body and its files on demand, but nothing else', async (_, request) => {
  const { requests } = await app.run(
    [
      together(
        readSkill({ name: 'minutes' }),
        readSkill({ name: 'minutes', file: 'references/form.md' }),
        readSkill({ name: 'minutes', file: '../../private.md' }),
        readSkill({ name: 'broken' }),
        readSkill({ name: '..' }),
      ),
      complete(),
    ],
    request,
  );
  expect(requests[0].heard).toContain('minutes: Use when writing minutes.');
  expect(JSON.stringify(requests[0].body)).not.toMatch(/absentees|Unseen/);
  expect(requests[1].results.map(({ text }) => text)).toEqual([
    expect.stringMatching(/List the absentees[^]*references\/form\.md/),
    expect.stringContaining('three parts'),
    expect.stringMatching(/^error \(outside_workspace\)/),
    expect.stringMatching(/^error \(invalid_file\): skills\/broken\/SKILL\.md/),
    expect.stringMatching(/^error \(not_found\)/),
  ]);
});

test('a broken skill is listed with its cause', async () => {
  mkdirSync(join(app.root, 'elsewhere'));
  symlinkSync(join(app.root, 'elsewhere'), join(app.workspace, 'skills/linked'));
  expect((await app.call('skills.list')).data.map(({ name, error }) => [name, error])).toEqual([
    ['broken', expect.stringContaining('line 2')],
    ['linked', expect.stringContaining('outside the workspace')],
    ['loose.md', expect.stringContaining('skills/loose/SKILL.md')],
    ['minutes', null],
  ]);
  await app.call('skills.delete', { id: 'linked' });
  await app.call('skills.delete', { id: 'loose.md' });
  expect((await app.call('skills.list')).data).toHaveLength(2);
  expect(app.has('../elsewhere')).toBe(true);
});

test('a skill is created, updated without losing a newer version, and deleted with its files', async () => {
  const save = (source, version) => app.call('skills.save', { id: 'pdf', source, version });
  await expect(save('No front matter.')).rejects.toMatchObject({ status: 422 });
  const { version } = await save(skill('First.'), null);
  await save(skill('Second.'), version);
  await expect(save(skill('Stale.'), version)).rejects.toMatchObject({ status: 409 });
  expect((await app.run([complete()])).requests[0].heard).toContain('pdf: Second.');

  app.write('skills/pdf/scripts/fill.py', 'print()');
  await app.call('skills.delete', { id: 'pdf' });
  expect(app.has('skills/pdf')).toBe(false);
  await expect(app.call('skills.get', { id: 'pdf' })).rejects.toMatchObject({ status: 404 });
});

test('past a hundred skills, the rest are listed on demand', async () => {
  for (let n = 100; n < 220; n++) app.write(`skills/s${n}/SKILL.md`, skill(`Number ${n}.`));
  const { requests } = await app.run([readSkill({}), complete()]);
  expect(requests[0].heard).not.toContain('Number 219.');
  expect(requests[1].heard).toContain('Number 219.');
});
