import { styleText } from 'node:util';
import { stringifyJson } from '../core/run/json.ts';

/** Text from a model, a tool or a file, with every character that a terminal would act on made visible instead. */
export function plain(text: string): string {
  const escaped = (mark: string): string => `\\u${mark.charCodeAt(0).toString(16).padStart(4, '0')}`;
  return text.replaceAll('\r\n', '\n').replace(/[^\P{Cc}\n\t]|[\u202a-\u202e\u2066-\u2069]/gu, escaped);
}

export type Style = 'bold' | 'dim' | 'red' | 'green' | 'yellow' | 'cyan';

/** `plain`, in colour where the output is a terminal. */
export function paint(style: Style, text: string): string {
  return styleText(style, plain(text), { stream: process.stdout } as never);
}

/** JSON that parses to the same value, with every character that a terminal would act on as an escape. */
export function asJson(value: unknown, indent = 2): string {
  return plain(stringifyJson(value, indent));
}
