import { expect, test } from '@jest/globals';
import { destinationOf, HostRules, isListed, isPublic, mayReach } from '../../src/core/network/addresses.ts';

// Only rules are tested here: nothing is looked up, and nothing is connected to.
const to = (url) => destinationOf(new URL(url));

test.each(
  [
    '127.0.0.1 127.255.0.9 0.0.0.0 0.1.2.3 10.0.0.1 172.16.0.1 172.31.255.255 192.168.1.1 169.254.1.1 100.64.0.1',
    '192.0.0.1 198.18.0.1 224.0.0.1 255.255.255.255 :: ::1 fe80::1 fc00::1 fd12::1 fec0::1 ff02::1',
    '::ffff:127.0.0.1 ::ffff:a00:1 ::7f00:1 64:ff9b::a00:1 2002:a00:1:: 2001::1',
  ].flatMap((line) => line.split(' ')),
)('%s is not public', (address) => expect(isPublic(address)).toBe(false));

test.each(['11.0.0.1', '172.32.0.1', '2a00::1', '::ffff:11.0.0.1'])('%s is public', (address) =>
  expect(isPublic(address)).toBe(true),
);

test.each(['2130706433', '0x7f.1', '0177.0.0.1', '127.1', '127.0.0.1.'])('%s is read as the address it is', (host) =>
  expect(to(`http://${host}/`)).toEqual({ host: '127.0.0.1', port: 80 }),
);

test.each([
  ['example.com', 'https://EXAMPLE.com./a', true],
  [' https://Example.com/ ', 'http://example.com:8080', true],
  ['example.com', 'https://www.example.com', false],
  ['*.example.com', 'https://a.b.example.com', true],
  ['*.example.com', 'https://badexample.com', false],
  ['example.com:80', 'http://example.com', true],
  ['example.com:443', 'http://example.com', false],
  ['bücher.example', 'https://xn--bcher-kva.example', true],
  ['::1', 'http://[0::1]:81', true],
  ['[::1]:80', 'http://[::1]:81', false],
  ['*', 'https://example.com', true],
])('the entry %j and %s: %s', (entry, url, listed) => expect(isListed(HostRules.parse([entry]), to(url))).toBe(listed));

test.each([
  '',
  'example.com/path',
  '10.0.0.0/8',
  'a b',
  'ex*.com',
  '*example.com',
  'a@example.com',
  'example.com:99999',
])('the entry %j is refused', (entry) => expect(() => HostRules.parse([entry])).toThrow('write a host'));

test('a private address is opened by its own listing or its name, and never by a wildcard', () => {
  const reaches = (entry) => mayReach(HostRules.parse([entry]), to('http://wiki.example.com'), '10.0.0.5');
  expect(['wiki.example.com', '10.0.0.5', '10.0.0.5:80'].map(reaches)).toEqual([true, true, true]);
  expect(['*', '*.example.com', '10.0.0.5:81', '10.0.0.6'].map(reaches)).toEqual([false, false, false, false]);
});
