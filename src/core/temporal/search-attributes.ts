import type { Client, Connection } from '@temporalio/client';
import { defineSearchAttributeKey, type SearchAttributePair } from '@temporalio/common';
import type { RunSetup } from '../run/run.ts';

export const SEARCH_ATTRIBUTES = {
  agent: defineSearchAttributeKey('DoggedAgent', 'KEYWORD'),
  user: defineSearchAttributeKey('DoggedUser', 'KEYWORD'),
};

const INDEXED_AS_KEYWORD = 2;

export function attributesOf({ agent, user }: RunSetup): SearchAttributePair[] {
  return [
    { key: SEARCH_ATTRIBUTES.agent, value: agent.name },
    { key: SEARCH_ATTRIBUTES.user, value: user },
  ];
}

/**
 * Whether workflows can be given the attributes. Missing ones are registered where that is allowed, and used from
 * the next start on, since a cluster takes a while to learn of them and refuses workflows that use them meanwhile.
 */
export async function hasSearchAttributes({ connection, options: { namespace } }: Client): Promise<boolean> {
  const { operatorService } = connection as Connection;
  try {
    const { customAttributes } = await operatorService.listSearchAttributes({ namespace });
    const missing = Object.values(SEARCH_ATTRIBUTES).filter(({ name }) => !(name in customAttributes));
    const searchAttributes = Object.fromEntries(missing.map(({ name }) => [name, INDEXED_AS_KEYWORD]));
    if (missing.length > 0) await operatorService.addSearchAttributes({ namespace, searchAttributes });
    return missing.length === 0;
  } catch {
    return false;
  }
}
