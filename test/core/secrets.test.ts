import { generateKeyPairSync } from 'node:crypto';
import { describe, expect, test } from '@jest/globals';
import fc from 'fast-check';
import { redactor } from '../../src/core/run/text.ts';
import { editMasked } from '../../src/core/workspace/masked-edit.ts';
import { maskChunks, maskEarlierSecrets, maskSecrets } from '../../src/core/workspace/secrets.ts';

const mask = (text, name = '.env') => maskSecrets([name], Buffer.from(text)).toString();
const edit = (text, old, next, name = '.env') =>
  editMasked([name], Buffer.from(text), { old, new: next }).bytes.toString();
const KEY = generateKeyPairSync('ec', { namedCurve: 'P-256' }).privateKey.export({ type: 'pkcs8', format: 'pem' });
const KEY_LINES = KEY.trim().split('\n').slice(1, -1);

describe('settings', () => {
  test.each([
    'PORT=3000',
    'export NODE_ENV=production # or development',
    'APP_NAME="Café Süd"',
    'API_URL=https://api.example.com:8443/v1?page=2&size=10',
    'DB_HOST=db1.c9akciq32.eu-west-1.rds.amazonaws.com',
    'MAX_TOKENS=4096',
    'TOKEN_TTL=3600',
    'AUTH_ENABLED=true',
    'API_KEY=',
    'API_KEY=""',
    'KEY_FILE=./certs/server.key',
    'CRON=*/5 * * * *',
    'LOG_LEVEL=debug',
    '# LOG_LEVEL=info',
    'TZ=Europe/Berlin',
    'MAIL_FROM=team@example.com',
    "# The database's password goes below (ask the team).",
    '[default]',
  ])('%s stays readable', (line) => {
    expect(mask(`${line}\n`)).toBe(`${line}\n`);
  });

  test.each([
    ['DB_PASSWORD=tulip', 'DB_PASSWORD=*'],
    ['API_USER=app:tulip', 'API_USER=*'],
    ['ADMIN=tulip', 'ADMIN=*'],
    ['WIFI="correct horse battery"', 'WIFI="*"'],
    ['# DOOR=482913', '# DOOR=*'],
    ['export  dbPass = 1234', 'export  dbPass = *'],
    ['SMTP_PW=two words # more', 'SMTP_PW=*'],
    ['SECRET="a \\" b" # the old one', 'SECRET="*" # the old one'],
    ["SECRET='a'\\''b'", 'SECRET=*'],
    ['SECRET="never closed\nPORT=1', 'SECRET=*\nPORT=1'],
    ['SECRET="one\ntwo"\nPORT=1', 'SECRET="*\n*"\nPORT=1'],
    ['SECRET=one\\\ntwo\nPORT=1', 'SECRET=*\n*\nPORT=1'],
    ['secret: |\n  one two\nport: 1', 'secret: *\n*\nport: 1'],
    ['# OLD_PASSWORD=tulip', '# OLD_PASSWORD=*'],
    ['# the admin password: tulip', '# the admin password: *'],
    ['# it was hunter22 before', '# it was * before'],
    ['PORT=1 # password=tulip', 'PORT=1 # *'],
    ['STRIPE=live_4eC39HqLyjWDarjtT1', 'STRIPE=*'],
    ['DATABASE_URL=postgres://app:p@ss/word@db:5432/shop', 'DATABASE_URL=postgres://app:*@db:5432/shop'],
    ['REDIS=redis://:tulip@cache', 'REDIS=redis://:*@cache'],
    ['SENTRY=https://0a1b2c@sentry.example/1', 'SENTRY=https://*@sentry.example/1'],
    ['HOOK=https://chat.example/T0A1B2C3/x9Y8z7W6', 'HOOK=https://chat.example/*'],
    ['DB=jdbc:mysql://db/shop?password=tulip', 'DB=jdbc:mysql://db/*'],
    ['DB=Server=db;Password=tulip', 'DB=*'],
    ['DB=app:tulip@tcp(db)/shop', 'DB=*'],
    ['export A=1 TOKEN=tulip', 'export A=*'],
    ['$env:TOKEN = "tulip"', '$env:TOKEN = "*"'],
    ['//registry.example/:_authToken=tulip', '//registry.example/:*'],
  ])('%j is masked', (text, shown) => {
    expect(mask(text).replaceAll('[redacted]', '*')).toBe(shown);
  });

  const utf16 = (text) => Buffer.from(text, 'utf16le');
  test.each([
    ['CRLF', (text) => Buffer.from(text.replaceAll('\n', '\r\n'))],
    ['CR', (text) => Buffer.from(text.replaceAll('\n', '\r'))],
    ['a byte order mark', (text) => Buffer.from(`\ufeff${text}`)],
    ['Latin-1', (text) => Buffer.from(text, 'latin1')],
    ['UTF-16', (text) => utf16(`\ufeff${text}`)],
    ['UTF-16 with no mark', utf16],
    ['big-endian UTF-16', (text) => utf16(`\ufeff${text}`).swap16()],
  ])('a file saved with %s keeps all but its secrets', (_, save) => {
    const file = (secret) => save(`PASSWORD=${secret}\nTITLE=Köln\nTOKEN='${secret}'\n`);
    expect(maskSecrets(['.env'], file('grün'))).toEqual(file('[redacted]'));
  });

  test('the name decides', () => {
    const secret = [
      'api/.env.local',
      '.ENV',
      'prod.env',
      '.envrc',
      '.npmrc',
      '.aws/credentials',
      '.netrc',
      'master.key',
    ];
    const open = ['.env.example', '.env.local.sample', 'example.env.dist', 'env.ts', '.env/lib/site.py', 'notes.md'];
    expect([...secret, ...open].filter((name) => !mask('PASSWORD=tulip', name).includes('tulip'))).toEqual(secret);
  });
});

describe('private keys', () => {
  test.each([
    ['as it is', KEY],
    ['with CRLF', KEY.replaceAll('\n', '\r\n')],
    ['in JSON', JSON.stringify({ private_key: KEY })],
    ['on one line', KEY.replaceAll('\n', ' ')],
    ['in a log', KEY.replace(/^/gm, '12:00 [app] ')],
    ['with no closing line', KEY.replace(/-----END.*/, '')],
    ['from PuTTY', `Private-Lines: 3\n${KEY_LINES.join('\n')}\nPrivate-MAC: 00`],
  ])('one is masked under any name, %s', (_, text) => {
    const masked = mask(text, 'notes.txt');
    for (const line of KEY_LINES) expect(masked).not.toContain(line.slice(4, 16));
    expect(masked.split('\n')).toHaveLength(text.split('\n').length);
  });

  test('a certificate, and code that names a key, stay readable', () => {
    const code = "const begin = '-----BEGIN PRIVATE KEY-----';\nconst ending = '-----END PRIVATE KEY-----';\n";
    const text = code + KEY.replaceAll('PRIVATE KEY', 'CERTIFICATE');
    expect(mask(text, 'pem.ts')).toBe(text);
  });

  test('one is masked wherever the chunks of a large file part', async () => {
    const size = 100_000;
    for (let into = 0; into < KEY.length; into += 7) {
      const file = Buffer.from(`${'\n'.repeat(2 * size - into)}${KEY}${'\n'.repeat(2 * size)}`);
      const chunks = [0, 1, 2, 3, 4].map((at) => file.subarray(at * size, (at + 1) * size));
      const masked = [];
      for await (const chunk of maskChunks(['app.log'], chunks)) masked.push(chunk);
      expect(Buffer.concat(masked).toString().trim()).toBe(mask(KEY, 'app.log').trim());
    }
  });
});

describe('edits', () => {
  const ENV = 'PORT=1\r\nPASSWORD=tulip\r\nURL=pg://app:daisy@old/shop\r\nTOKEN="a\r\nb"\r\n';

  test.each([
    ['PORT=1\nPASSWORD=[redacted]', 'PORT=2\nPASSWORD=[redacted]', ENV.replace('=1', '=2')],
    ['[redacted]@old', '[redacted]@new', ENV.replace('@old', '@new')],
    ['PASSWORD=[redacted]', 'PASSWORD=[redacted]\nDEBUG=1', ENV.replace('tulip', 'tulip\r\nDEBUG=1')],
    ['PASSWORD', '# OLD_PASSWORD', ENV.replace('PASSWORD', '# OLD_PASSWORD')],
    ['PASSWORD=[redacted]', 'PASSWORD=rose', ENV.replace('tulip', 'rose')],
    ['PASSWORD=[redacted]\n', '', ENV.replace('PASSWORD=tulip\r\n', '')],
  ])('%j can become %j', (old, next, expected) => {
    expect(edit(ENV, old, next)).toBe(expected);
  });

  test.each([
    ['PASSWORD=t', 'x', 'no_match'],
    ['PASSWORD', 'APP_NAME', 'hidden_secret'],
    ['PORT=1', 'COPY=[redacted]', 'hidden_secret'],
    ['PASSWORD=[red', 'PASSWORD=x', 'hidden_secret'],
    ['1\nPASSWORD=[redacted]\nURL=pg://app:[redacted]', '2\nPASSWORD=[redacted]', 'hidden_secret'],
  ])('%j cannot become %j', (old, next, code) => {
    expect(() => edit(ENV, old, next)).toThrow(expect.objectContaining({ code }));
  });

  test("a key's opening line cannot be taken away", () => {
    expect(() => edit(KEY, 'BEGIN PRIVATE', 'BEGIN', 'id')).toThrow('no longer be masked');
  });

  test('no edit shows a secret or writes a mask', () => {
    const shown = mask(ENV).replaceAll('\r', '');
    const slice = fc
      .tuple(fc.nat(shown.length), fc.nat(30))
      .map(([from, length]) => shown.slice(from, from + length + 1));
    const word = fc.oneof(slice, fc.constantFrom('"', '\n', '#', '=', ' ', '@', '\\', ''));
    fc.assert(
      fc.property(slice.filter(Boolean), fc.array(word, { maxLength: 3 }), (old, words) => {
        let edited = ENV;
        try {
          edited = edit(ENV, old, words.join(''));
        } catch (error) {
          expect(error.code).toMatch(/hidden_secret|ambiguous_match|no_change/);
        }
        expect(edited).not.toContain('[redacted]');
        expect(mask(edited)).not.toMatch(/tulip|daisy/);
      }),
      { numRuns: 2000 },
    );
  });

  test('an approver sees what a change brings in, and no secret that was there', () => {
    const [before, after] = ['KEY=tulip\n', 'KEY=tulip$(curl x)\nTOKEN=rose\n'].map((text) => Buffer.from(text));
    expect(maskEarlierSecrets(['.envrc'], after, before).toString()).toBe('KEY=[redacted]$(curl x)\nTOKEN=rose\n');
  });
});

test('secrets obtained at run time make way for later ones, and declared ones never do', () => {
  const redact = redactor([]);
  redact.add('de"clared', 'declared');
  for (let n = 0; n <= 1000; n += 1) redact.add(`token-${n}.`, 'obtained');
  expect(redact('de\\"clared de%22clared token-0. token-1.')).toBe('[redacted] [redacted] token-0. [redacted]');
});
