import { expect, test } from '@jest/globals';
import { contentRule } from '../../src/activities/discretion.ts';

test.each([
  ['auto', 'embedded', [true, false, false]],
  ['auto', 'neighbour', [true, false, false]],
  ['auto', 'external', [false, false, false]],
  ['full', 'external', [true, true, true]],
  ['plain', 'embedded', [false, false, false]],
])(
  'with temporalLabels %s, what an %s Temporal is told of no scope, a scope and an unknown one',
  (labels, kind, shown) => {
    expect([null, 'acme', undefined].map(contentRule({ temporalLabels: labels }, kind === 'external'))).toEqual(shown);
  },
);
