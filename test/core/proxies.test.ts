import { describe, expect, test } from '@jest/globals';
import { createAddressFilter } from '../../src/core/network/address-filter.ts';
import { HostRules, mayReachByName } from '../../src/core/network/addresses.ts';
import { assertProxiesUsable, proxiesOf, proxySecrets, proxyVariables } from '../../src/core/network/proxies.ts';
import { redactor } from '../../src/core/run/text.ts';
import { clientOptions, DIRECT, withProxy } from '../../src/server/temporal/route.ts';

const both = { http_proxy: 'http://plain.test:1', https_proxy: 'http://secure.test:2' };
const wayTo = (url, env) => proxiesOf(env)(new URL(url))?.hostname ?? 'direct';

test.each([
  ['http://a.test', both, 'plain.test'],
  ['https://a.test', both, 'secure.test'],
  ['https://a.test', { HTTPS_PROXY: 'upper.test:3128', https_proxy: '' }, 'upper.test'],
  ['https://a.test', { ...both, HTTPS_PROXY: 'http://upper.test' }, 'secure.test'],
  ['https://a.test', { http_proxy: both.http_proxy }, 'plain.test'],
  ['http://a.test', { https_proxy: both.https_proxy }, 'direct'],
  ['http://a.test', { ALL_PROXY: 'all.test:3' }, 'all.test'],
  ['https://a.test', { http_proxy: both.http_proxy, all_proxy: 'http://all.test:3' }, 'all.test'],
  ['https://a.test', { ...both, all_proxy: 'http://all.test:3' }, 'secure.test'],
  ['https://a.test', { http_proxy: both.http_proxy, all_proxy: 'socks5://all.test:3' }, 'plain.test'],
  ...['localhost', 'a.localhost', '127.0.0.2', '[::1]', '0.0.0.0'].map((host) => [`http://${host}`, both, 'direct']),
])('%s with %j goes by %s', (url, env, way) => {
  expect(wayTo(url, env)).toBe(way);
});

test.each([
  ['*', 'a.test', 'direct'],
  ['b.test, A.test', 'a.test', 'direct'],
  ['a.test', 'deep.a.test', 'direct'],
  ['.a.test', 'a.test', 'direct'],
  ['*.a.test', 'deep.a.test', 'direct'],
  ['a.test', 'aa.test', 'plain.test'],
  ['a.test:8080', 'a.test:8080', 'direct'],
  ['a.test:8080', 'a.test', 'plain.test'],
  ['192.0.2.0/24', '192.0.2.7', 'direct'],
  ['192.0.2.0/24,2001:db8::/32', '198.51.100.7', 'plain.test'],
  ['2001:db8:0::1', '[2001:db8::1]', 'direct'],
  ['[2001:db8::1]:80', '[2001:db8::1]', 'direct'],
])('with NO_PROXY=%s, %s goes by %s', (NO_PROXY, host, way) => {
  expect(wayTo(`http://${host}`, { ...both, NO_PROXY })).toBe(way);
});

test.each(['socks5://ada:hunter2@a.test', 'http://ada:hunter#2@a.test'])('%s is refused, and not quoted', (value) => {
  const env = { https_proxy: value };
  expect(() => assertProxiesUsable(env)).toThrow(/^https_proxy [^@]*$/);
  expect(wayTo('https://localhost', env)).toBe('direct');
});

test("no spelling of a proxy's password is shown", () => {
  const env = { HTTPS_PROXY: 'http://ada:long%40password-1@a.test', http_proxy: 'bo:short@a.test' };
  const spellings = [...Object.values(env), 'long%40password-1', 'long@password-1', btoa('ada:long@password-1')];
  expect(new Set(spellings.map(redactor(proxySecrets(env))))).toEqual(new Set(['[redacted]']));
});

test('a program that Dogged starts is told of the proxy, and to keep loopback from it', () => {
  expect(proxyVariables({ no_proxy: 'a.test' })).toEqual({});
  expect(proxyVariables({ HTTPS_PROXY: both.https_proxy, no_proxy: 'a.test' })).toMatchObject({
    https_proxy: both.https_proxy,
    NO_PROXY: 'a.test,localhost,127.0.0.1,::1',
  });
});

test('only a Temporal with TLS is reached through the proxy', () => {
  const optionsFor = (endpoint) => clientOptions(withProxy({ address: 'temporal.test:7233', ...endpoint }, both));
  expect(optionsFor({})).toEqual({ address: 'temporal.test:7233', channelArgs: DIRECT });
  expect(optionsFor({ tls: true }).address).toBe('secure.test:2');
});

describe('behind a proxy, the rules for addresses hold', () => {
  const rules = HostRules.parse(['192.0.2.1', 'wiki.internal', '*.corp']);
  const ownServices = async () => [{ host: '192.0.2.1', port: 4100 }];
  const gate = createAddressFilter({ rules, setting: 'fetch.hosts', proxyFor: proxiesOf(both), ownServices });

  test('for an address', async () => {
    expect((await gate.admit(new URL('http://192.0.2.1'))).proxy.hostname).toBe('plain.test');
    for (const url of ['http://192.0.2.2', 'http://192.0.2.1:4100'])
      await expect(gate.admit(new URL(url))).rejects.toMatchObject({ code: 'address_refused' });
  });

  test('for a name that only the proxy can resolve', () => {
    const hosts = ['a.test', 'wiki.internal', 'db.internal', 'printer', 'hr.corp'];
    expect(hosts.filter((host) => mayReachByName(rules, { host, port: 80 }))).toEqual(['a.test', 'wiki.internal']);
  });
});
