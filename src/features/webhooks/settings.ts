import { z } from 'zod';
import type { Core } from '../../core/core.ts';
import type { AddressFilter } from '../../core/network/address-filter.ts';
import { HostRules } from '../../core/network/addresses.ts';
import { addressFilterFor } from '../../core/network/own-services.ts';
import { settingsOf } from '../../core/settings.ts';
import { fetchHosts } from '../web/index.ts';

export const SETTINGS = { webhooks: z.strictObject({ hosts: HostRules }).prefault({}) };

/** Decides which addresses webhooks may be posted to. */
export function webhookAddressFilter(core: Core): AddressFilter {
  return addressFilterFor(core, 'webhooks.hosts', [...settingsOf(core, SETTINGS).webhooks.hosts, ...fetchHosts(core)]);
}
