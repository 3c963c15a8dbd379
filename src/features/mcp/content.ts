import { isDeepStrictEqual } from 'node:util';
import type { CallToolResult, ContentBlock, ReadResourceResult } from '@modelcontextprotocol/client';
import { DEEPEST_NESTING, isTooDeep, parseJson, stringifyJson, unmarkValue } from '../../core/run/json.ts';
import { messageOf } from '../../core/run/problem.ts';
import { oneLine, paragraphs } from '../../core/run/text.ts';
import { imageForModel } from '../../core/tools/media.ts';
import type { Media, ToolOutput } from '../../core/tools/tool.ts';

const MOST_MEDIA = 20;

type Part = string | Media;

async function binaryPart(base64: string, type = 'application/octet-stream'): Promise<Part> {
  const bytes = Buffer.from(base64, 'base64');
  if (type.startsWith('image/') && !type.includes('svg'))
    return imageForModel(bytes).catch((error) => `[${messageOf(error)}]`);
  if (type === 'application/pdf' && bytes.subarray(0, 1024).includes('%PDF-')) return { mediaType: type, bytes };
  if (/^text\/|json|xml|yaml/.test(type)) return new TextDecoder().decode(bytes);
  return `[${bytes.length} bytes of ${type}, which cannot be shown.]`;
}

async function resourceParts(resource: ReadResourceResult['contents'][number]): Promise<Part[]> {
  const content = 'text' in resource ? resource.text : await binaryPart(resource.blob, resource.mimeType);
  return [`Resource ${resource.uri}:`, content];
}

async function partsOf(block: ContentBlock): Promise<Part[]> {
  switch (block.type) {
    case 'text':
      return [block.text];
    case 'resource':
      return resourceParts(block.resource);
    case 'resource_link':
      return [`A link to the resource ${block.uri}: ${block.description ?? block.name}`];
    default:
      return [await binaryPart(block.data, block.mimeType)];
  }
}

function gather(parts: Part[]): { data: string; media?: Media[] } {
  const media = parts.filter((part) => typeof part !== 'string');
  const surplus = media.length > MOST_MEDIA && `[Only the first ${MOST_MEDIA} of ${media.length} images are shown.]`;
  const data = paragraphs(...parts.filter((part) => typeof part === 'string'), surplus);
  return media.length > 0 ? { data, media: media.slice(0, MOST_MEDIA) } : { data };
}

function repeatsAsText(block: ContentBlock, value: unknown): boolean {
  try {
    return block.type === 'text' && isDeepStrictEqual(parseJson(block.text), value);
  } catch {
    return false;
  }
}

/** Servers are meant to repeat a structured result as text, and not all do. */
function structuredParts(marked: unknown, content: ContentBlock[]): Part[] {
  if (isTooDeep(marked))
    return [`[The structured result is nested more than ${DEEPEST_NESTING} deep, and is not shown.]`];
  const value = unmarkValue(marked);
  return content.some((block) => repeatsAsText(block, value)) ? [] : [stringifyJson(value)];
}

export async function outputOfCall(tool: string, result: CallToolResult): Promise<ToolOutput> {
  const { content, structuredContent, isError } = result;
  const parts = (await Promise.all(content.map(partsOf))).flat();
  if (structuredContent !== undefined) parts.push(...structuredParts(structuredContent, content));
  const { data, media } = gather(parts);
  if (!isError) return { summary: data || media ? `${tool} answered.` : `${tool} answered with nothing.`, data, media };
  // The API takes no image in a failed result.
  const summary = oneLine(data) || `${tool} failed, and gave no reason.`;
  return { error: 'tool_failed', summary, data: summary === data ? undefined : data };
}

export async function outputOfResource(uri: string, { contents }: ReadResourceResult): Promise<ToolOutput> {
  return { summary: `Read ${uri}.`, ...gather((await Promise.all(contents.map(resourceParts))).flat()) };
}
