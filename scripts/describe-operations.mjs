// Writes down the operations for the command line, which then starts without loading their handlers.
import { writeFileSync } from 'node:fs';
import { Download, EventStream } from '../dist/core/operations/operation.js';
import { jsonSchemaOf } from '../dist/core/tools/tool.js';
import { operations } from '../dist/features/index.js';

function answerOf({ output }) {
  if (output === Download) return 'download';
  if (output === EventStream) return 'stream';
  return output.shape?.next ? 'page' : 'json';
}

const described = operations.map((operation) => {
  const { name, description, route, role, input } = operation;
  return { name, description, route, role, input: jsonSchemaOf(input), answer: answerOf(operation) };
});
writeFileSync('dist/operations.json', JSON.stringify(described));
