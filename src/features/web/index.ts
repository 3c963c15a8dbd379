import { z } from 'zod';
import type { Core } from '../../core/core.ts';
import type { Feature } from '../../core/feature.ts';
import { type HostRule, HostRules } from '../../core/network/addresses.ts';
import { addressFilterFor } from '../../core/network/own-services.ts';
import { settingsOf } from '../../core/settings.ts';
import { fixedSource } from '../../core/tools/catalog.ts';
import { shellHosts } from '../shell/index.ts';
import { fetchUrl } from './fetch-url.ts';

const SETTINGS = { fetch: z.strictObject({ hosts: HostRules }).prefault({}) };

/** The hosts that the operator has opened to `fetch_url`. Those that commands may reach are among them. */
export const fetchHosts = (core: Core): HostRule[] => [...settingsOf(core, SETTINGS).fetch.hosts, ...shellHosts(core)];

export const web = {
  settings: SETTINGS,
  setup(core) {
    const tool = fetchUrl(addressFilterFor(core, 'fetch.hosts', fetchHosts(core)), core.store.events);
    return { tools: [fixedSource('Fetching web pages, images and PDFs by their address.', [tool])] };
  },
} satisfies Feature;
