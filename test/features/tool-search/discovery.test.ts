import { expect, test } from '@jest/globals';
import { createCatalog, fixedSource } from '../../../src/core/tools/catalog.ts';
import { kindsOfTools } from '../../../src/features/tool-search/kinds.ts';
import { indexTools } from '../../../src/features/tool-search/search.ts';

const NOUNS =
  'invoice customer ticket project branch comment label release deployment alert dashboard contact lead campaign order shipment product coupon employee timesheet document folder channel message meeting'.split(
    ' ',
  );
const VERBS = ['create', 'get', 'list', 'update', 'delete', 'search', 'archive', 'export'];
const capital = (word) => word[0].toUpperCase() + word.slice(1);
const STYLES = {
  acme: (verb, noun) => `${verb}_${noun}`,
  birch: (verb, noun) => `${verb}${capital(noun)}`,
  cedar: (verb, noun) => `${noun}s.${verb}`,
  delta: (verb, noun) => `${verb}-${noun}`,
  elm: (verb, noun) => `API${capital(verb)}${capital(noun)}`,
};

const tools = [
  ...Object.entries(STYLES).flatMap(([server, style]) =>
    NOUNS.flatMap((noun) => VERBS.map((verb) => [`${server}/${style(verb, noun)}`, 'Calls the service.'])),
  ),
  ['office/send_email', 'Send an email to one recipient.'],
  ['office/query', 'Run SQL on the policies table.'],
  ['office/t1', '查询员工的请假记录'],
  ['office/t2', '会議室を予約します'],
  ['office/t3', '고객에게 문자를 보냅니다'],
  ['GitHub/merge', 'Merge a pull request.'],
].map(([name, description]) => ({ name, description, inputSchema: {} }));

const search = indexTools(tools);
const names = (query, mayUse = () => true) => search(query, mayUse).found.map(({ name }) => name);

test.each([
  ['acme create invoice', 'acme/create_invoice'],
  ['remove a customer in birch', 'birch/deleteCustomer'],
  ['archive the cedar campaign', 'cedar/campaigns.archive'],
  ['exporting branches from delta', 'delta/export-branch'],
  ['elm: find timesheets', 'elm/APISearchTimesheet'],
  ['I need to send some emails', 'office/send_email'],
  ['acme update shipmnt', 'acme/update_shipment'],
  ['policy', 'office/query'],
  ['请假', 'office/t1'],
  ['会議室の予約', 'office/t2'],
  ['문자 보내기', 'office/t3'],
  ['github', 'GitHub/merge'],
  ['cedar/orders.list', 'cedar/orders.list'],
  ['GETORDER', 'birch/getOrder'],
])('among a thousand tools, "%s" finds %s first', (query, name) => {
  expect(names(query)[0]).toBe(name);
});

test.each(['book a flight to the moon', 'create a flight', 'send a fax', 'the', '???'])(
  '"%s" finds nothing',
  (query) => {
    expect(names(query)).toEqual([]);
  },
);

test('a good match is not padded with tools that share a stray word', () => {
  expect(names('merge a pull request for the release')).toEqual(['GitHub/merge']);
  expect(names('archive a coupon').filter((name) => !/coupon/i.test(name))).toEqual([]);
});

test('names find those tools and no others', () => {
  expect(names('cedar/orders.list, get_order')).toEqual(['acme/get_order', 'cedar/orders.list']);
});

test('the many tools for one word do not crowd out those for another', () => {
  expect(names('invoice shipment').join()).toMatch(/invoice.*shipment|shipment.*invoice/i);
  expect(search('invoice shipment', () => true).total).toBeGreaterThan(8);
});

test('a partial match says which words it lacks', () => {
  expect(search('send a message to Slack', () => true).unmatched).toEqual(['send', 'slack']);
});

test('a tool that may not be used is not found, even by its name', () => {
  expect(names('office/send_email', ({ name }) => name.startsWith('GitHub/'))).toEqual([]);
});

test('a tool that can be called comes before one that would refuse', () => {
  const refused = { name: 'files.delete', description: 'Delete a file.', inputSchema: {}, refusal: new Error() };
  const usable = { name: 'delete_file', description: 'Delete a file, so that it can be undone.', inputSchema: {} };
  expect(indexTools([refused, usable])('delete a file', () => true).found).toEqual([usable, refused]);
});

function kindsOf(servers) {
  const catalog = createCatalog({});
  for (const [server, some] of servers) catalog.add({ ...fixedSource('A server.', some), prefix: `${server}/` });
  return kindsOfTools(catalog, { setup: { allow: [], agent: {} } });
}

test.each(Object.keys(STYLES))('the first message says what all 200 tools of %s are about', (server) => {
  const kinds = kindsOf([[server, tools.filter(({ name }) => name.startsWith(server))]]);
  expect(kinds).toContain('It has 200 tools');
  expect(NOUNS.filter((noun) => !kinds.includes(noun))).toEqual([]);
  expect(kinds).not.toContain('create');
});

test('the first message stays short with any number of servers', () => {
  const kinds = kindsOf(Array.from({ length: 300 }, (_, index) => [`server${index}`, tools.slice(0, 50)]));
  expect(kinds).toContain('280 more servers: server20/*');
  expect(kinds.length).toBeLessThan(8000);
});
