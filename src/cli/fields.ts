import { type Command, InvalidArgumentError, Option } from 'commander';
import { parseJson } from '../core/run/json.ts';
import { messageOf, Problem } from '../core/run/problem.ts';
import type { Schema } from './manifest.ts';
import { readBytes, readText } from './sources.ts';

export type Input = Record<string, unknown>;

/** Copies one field from the parsed command line into an operation's input. */
export type Gather = (input: Input) => Promise<void> | void;

const SCALARS = ['string', 'number', 'integer', 'boolean'];

export const kebab = (name: string): string => name.replace(/[A-Z]/g, (capital) => `-${capital.toLowerCase()}`);

type Simple = Schema & { type?: string; nullable: boolean };

/** The one type that a field has apart from null. Where it has several, it has no `type`, and is typed as JSON. */
export function simplify({ anyOf, type, ...own }: Schema): Simple {
  const variants = anyOf ?? [type].flat().map((each) => ({ type: each }));
  const [first, ...others] = variants.filter((variant) => variant.type !== 'null');
  const nullable = variants.some((variant) => variant.type === 'null');
  const isOneType = typeof first?.type === 'string' && others.every((other) => other.type === first.type);
  return { ...(others.length === 0 && first), ...own, type: isOneType ? String(first.type) : undefined, nullable };
}

const isScalar = (schema: Schema = {}): boolean => SCALARS.includes(simplify(schema).type ?? '');

function parseArgument(text: string): unknown {
  try {
    return parseJson(text);
  } catch (error) {
    throw new InvalidArgumentError(`It is not JSON: ${messageOf(error)}`);
  }
}

/** Ranges and patterns are left to the server, which names the field. */
function parseScalar({ type, enum: choices }: Schema, text: string): unknown {
  const isNumeric = type === 'number' || type === 'integer';
  if (isNumeric && !(text.trim() && Number.isFinite(Number(text))))
    throw new InvalidArgumentError('It must be a number.');
  const value = isNumeric ? Number(text) : text;
  if (choices && !choices.includes(value)) throw new InvalidArgumentError(`It must be one of: ${choices.join(', ')}.`);
  return value;
}

/** A JSON object, or KEY=VALUE with text as the value. Each use of the option adds to the last. */
export function parsePairs(text: string, earlier: unknown = {}): Input {
  if (text.trimStart().startsWith('{')) return { ...(earlier as Input), ...(parseArgument(text) as Input) };
  const [, key, value] = /^([^=]+)=(.*)$/s.exec(text) ?? [];
  if (!key) throw new InvalidArgumentError('It must be KEY=VALUE, or a JSON object.');
  return { ...(earlier as Input), [key]: value };
}

interface Syntax {
  placeholder: string;
  parse: (text: string, earlier: unknown) => unknown;
  remark?: string;
}

function syntaxOf(schema: Schema): Syntax {
  const choicesOf = ({ enum: choices }: Schema): string | undefined => choices && `One of: ${choices.join(', ')}.`;
  if (isScalar(schema)) {
    const placeholder = schema.type === 'string' ? 'text' : 'n';
    return { placeholder, parse: (text) => parseScalar(schema, text), remark: choicesOf(schema) };
  }
  if (schema.type === 'array' && isScalar(schema.items)) {
    const item = simplify(schema.items ?? {});
    return {
      placeholder: 'item',
      parse: (text, earlier) => [
        ...((earlier || []) as unknown[]),
        ...(item.enum ? text.split(',') : [text]).map((each) => parseScalar(item, each)),
      ],
      remark: `${choicesOf(item) ?? ''} Repeat it for several.`.trim(),
    };
  }
  if (schema.type === 'object' && !schema.properties)
    return { placeholder: 'pair', parse: parsePairs, remark: 'KEY=VALUE, repeated, or a JSON object.' };
  return { placeholder: 'json', parse: parseJson };
}

function helpFor({ description, default: fallback }: Schema, remark?: string): string {
  const isTelling = typeof fallback === 'number' || (typeof fallback === 'string' && fallback !== '');
  return [description, remark, isTelling && `Default: ${fallback}.`].filter(Boolean).join(' ');
}

/** Adds an option, and returns the way to read it. */
function add(command: Command, option: Option): () => unknown {
  command.addOption(option);
  return () => command.getOptionValue(option.attributeName());
}

function addSwitch(command: Command, flag: string, schema: Schema): () => unknown {
  const isOn = schema.default === true;
  const read = add(command, new Option(`--${flag}`, helpFor(schema, isOn ? 'On by default.' : undefined)));
  add(command, new Option(`--no-${flag}`, `Turns --${flag} off.`).hideHelp(schema.default === false));
  return read;
}

function addValue(command: Command, flag: string, schema: Simple): () => unknown {
  if (schema.type === 'boolean') return addSwitch(command, flag, schema);
  const { placeholder, parse, remark } = syntaxOf(schema);
  const read = add(command, new Option(`--${flag} <${placeholder}>`, helpFor(schema, remark)).argParser(parse));
  if (!schema.nullable) return read;
  add(command, new Option(`--no-${flag}`, `Sets ${flag} to null.`));
  return () => (read() === false ? null : read());
}

/** Each member of a small object, such as `limits`, is an option of its own: `--turns 5`. */
function addMembers(command: Command, name: string, { properties = {} }: Schema, siblings: Input): Gather {
  const readers = Object.entries(properties).map(([member, schema]) => {
    const isTaken = member in siblings || command.options.some(({ long }) => long === `--${kebab(member)}`);
    const flag = isTaken ? `${kebab(name)}-${kebab(member)}` : kebab(member);
    const description = `${name}.${member}. ${schema.description ?? ''}`.trim();
    return [member, addValue(command, flag, { ...simplify(schema), description })] as const;
  });
  return (input) => {
    const given = readers.map(([member, read]) => [member, read()]).filter(([, value]) => value !== undefined);
    if (given.length > 0) input[name] = Object.fromEntries(given);
  };
}

async function fromFile(path: string, name: string, { type }: Schema, siblings: Input): Promise<Input> {
  if (name === 'content' && 'encoding' in siblings)
    return { content: (await readBytes(path)).toString('base64'), encoding: 'base64' };
  const text = await readText(path);
  try {
    return { [name]: type === 'string' ? text : parseArgument(text) };
  } catch (error) {
    throw new Problem('bad_file', `${path}: ${messageOf(error)}`);
  }
}

/** Gives a command the options for one of an operation's fields. `siblings` are all its fields. */
export function addField(command: Command, name: string, siblings: Record<string, Schema>): Gather {
  const schema = simplify(siblings[name] ?? {});
  if (schema.properties && Object.values(schema.properties).every(isScalar))
    return addMembers(command, name, schema, siblings);

  const flag = kebab(name);
  const read = addValue(command, flag, schema);
  const fileOption = new Option(`--${flag}-file <path>`).conflicts(name).hideHelp();
  const readPath = add(command, fileOption);
  return async (input) => {
    const path = readPath() as string | undefined;
    if (path !== undefined) Object.assign(input, await fromFile(path, name, schema, siblings));
    else if (read() !== undefined) input[name] = read();
  };
}
