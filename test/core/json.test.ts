import { describe, expect, test } from '@jest/globals';
import fc from 'fast-check';
import { z } from 'zod';
import { usableReply } from '../../src/core/model/reply.ts';
import { canonicalJson, parseJson, stringifyJson } from '../../src/core/run/json.ts';
import { storedJson } from '../../src/core/run/redaction.ts';
import { redactor } from '../../src/core/run/text.ts';
import { compileSchema, lenientParser } from '../../src/core/tools/json-schema.ts';
import { parseYaml } from '../../src/core/workspace/documents.ts';
import { toolFrom } from '../../src/features/own-tools/define.ts';

const ID = 1834729104857293017n;
/** As a number it is written with the same digits, though its value is 56 more. */
const ROUND_ID = 1834729104857293000n;

describe('long integers', () => {
  test('keep their digits, and all else reads as JSON.parse has it', () => {
    fc.assert(
      fc.property(fc.bigInt(), fc.jsonValue(), (id, other) => {
        const plain = JSON.stringify([other, `\\" ${id}`, 1e20, 0.1 + 0.2]);
        const json = `{"id":${id},"__proto__":${plain}}`;
        expect(stringifyJson(parseJson(json))).toBe(json);
        expect(Object.values(parseJson(json))[1]).toEqual(JSON.parse(plain));
      }),
    );
    expect(canonicalJson({ id: ID })).not.toBe(canonicalJson({ id: ID + 1n }));
    expect(parseYaml(z.unknown(), `[${ID}, 5]`, 'case.yaml')).toEqual([ID, 5]);
  });

  test.each([
    [{ type: 'integer', format: 'int64' }, ID, `${ID}`],
    [{ maximum: ID }, ID, ID + 1n],
    [{ exclusiveMinimum: Number(ROUND_ID) }, ROUND_ID + 1n, Number(ROUND_ID)],
    [{ items: { enum: [ID, 'a'] } }, [ID, 'a'], [ID + 1n]],
    [{ const: { id: ID } }, { id: ID }, { id: ID + 1n }],
    [{ uniqueItems: true }, [ID, ID + 1n], [ID, ID]],
    [{ multipleOf: 2 }, ID + 1n, ID],
  ])('are checked exactly against a schema (%#)', (schema, right, wrong) => {
    const check = compileSchema(schema);
    expect(check(right)).toEqual([]);
    expect(check(wrong)).toHaveLength(1);
  });

  test('reach a tool of your own as its schema asks, and never rounded', () => {
    const input = z.object({ ids: z.array(z.int64()), coerced: z.coerce.bigint(), amount: z.number() });
    const tool = toolFrom({ name: 'remove', description: 'Remove.', effect: 'external', input, run() {} });
    const parse = (amount) => tool.parse(parseJson(`{"ids":[7,${ID}],"coerced":${ROUND_ID},"amount":${amount}}`));
    expect(parse(1e18)).toEqual({ ids: [7n, ID], coerced: ROUND_ID, amount: 1e18 });
    expect(() => parse(ID)).toThrow(/^amount: .*expected number/);
    expect(tool.inputSchema.properties.coerced).toEqual({ type: 'integer' });
  });
});

describe('a pattern that backtracks without end', () => {
  const pattern = '^(a+)+$';
  const slow = `${'a'.repeat(60)}!`;

  test.each([
    [{ properties: { to: { pattern } } }, { to: slow }],
    [{ patternProperties: { [pattern]: {} }, additionalProperties: false }, { [slow]: 1 }],
  ])("is left to the tool's owner, and other input is still checked (%#)", (schema, input) => {
    const parse = lenientParser(schema);
    expect(parse(input)).toBe(input);
    expect(compileSchema(schema)({ to: 'b' })).toHaveLength(1);
  });
});

test('secrets leave the values of a record, and its shape, ids and signatures stay', () => {
  const [number, quoted] = ['123456789012', 'pass"word\\0123'];
  const redact = redactor([number, quoted, 'outputTokens', 'redacted_thinking']);
  const kept = [
    { type: 'thinking', thinking: 'Hm.', signature: `Ab${number}==` },
    { type: 'redacted_thinking', data: `Ab${number}==` },
  ];
  const use = (input) => ({ type: 'tool_use', id: `toolu_${number}`, input });
  const record = (input) => ({ content: [...kept, use(input)], usage: { outputTokens: 5 } });
  expect(
    JSON.parse(storedJson(record({ id: Number(number), [quoted]: [`a ${quoted}`], '\ud800': 1 }), redact)),
  ).toEqual(record({ id: '[redacted]', '[redacted]': ['a [redacted]'], '\ufffd': 1 }));
});

test('a malformed reply is made fit to store and to send back, and its broken calls are marked', () => {
  const streamed = ['{"path":"a', JSON.parse(`{"a":${'['.repeat(100_000)}${']'.repeat(100_000)}}`), [1], {}];
  const use = (input, index) => ({ type: 'tool_use', id: 'a\0', name: index ? 'read\0' : { toString: 1 }, input });
  const blocks = [...streamed.map(use), {}, { type: 'text', text: null }];
  const state = { turns: 0, conversation: { exchanges: [] } };
  const { content, calls } = usableReply(blocks, state, (_, { id }) => ({ id }), String);
  expect(content).toEqual(
    streamed.map((_, index) => ({
      type: 'tool_use',
      id: `toolu_turn1_${index}`,
      name: index ? 'read\ufffd' : 'unnamed',
      input: {},
    })),
  );
  expect(calls.map(({ flaw }) => flaw)).toEqual(['unreadable', 'unreadable', 'unreadable', undefined]);
});
