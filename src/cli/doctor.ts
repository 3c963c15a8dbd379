import type { Client } from '../client/index.ts';
import { messageOf } from '../core/run/problem.ts';
import type { Folders } from '../server/defaults.ts';
import { type Diagnosis, examine } from '../server/doctor.ts';
import { connect, serverUrl } from './options.ts';
import { asJson, paint, plain } from './terminal.ts';

const PATIENCE_MS = 5000;
const MARKS = { ok: ['green', '✓'], warning: ['yellow', '!'], fault: ['red', '✗'] } as const;

interface DoctorOptions extends Folders {
  temporalPort: number;
  json?: boolean;
}

async function findServer(options: DoctorOptions): Promise<{ running: boolean; client?: Client; finding: Diagnosis }> {
  const [check, url, signal] = ['server', serverUrl(), AbortSignal.timeout(PATIENCE_MS)];
  const health = await fetch(`${url}/healthz`, { signal }).catch(() => undefined);
  if (!health) {
    const mend = 'Start it with `dogged serve`, or set DOGGED_URL.';
    return { running: false, finding: { check, status: 'warning', detail: `None answers at ${url}.`, mend } };
  }
  const faulty = (detail: string, mend: string) => ({
    running: true,
    finding: { check, status: 'fault', detail, mend } as const,
  });
  if (!health.ok) return faulty(`${url}/healthz answers ${health.status}.`, "Check DOGGED_URL, and the server's log.");
  try {
    const client = connect(options);
    const { name, role } = await client.call('users.me', {}, { signal });
    const detail = `It answers at ${url}, and knows you as ${name} (${role}).`;
    return { running: true, client, finding: { check, status: 'ok', detail } };
  } catch (error) {
    return faulty(messageOf(error), "Set DOGGED_TOKEN, or give the server's --home.");
  }
}

function render({ check, status, detail, mend }: Diagnosis, width: number): string {
  const [colour, mark] = MARKS[status];
  const line = `${paint(colour, `${mark} ${check.padEnd(width)}`)}  ${plain(detail)}`;
  return mend ? `${line}\n${' '.repeat(width + 4)}${paint('dim', mend)}` : line;
}

export async function doctor(options: DoctorOptions): Promise<void> {
  const { running, client, finding } = await findServer(options);
  const findings = [finding, ...(await examine({ ...options, env: process.env, running, server: client }))];
  const width = Math.max(...findings.map(({ check }) => check.length));
  console.log(options.json ? asJson(findings) : findings.map((each) => render(each, width)).join('\n'));
  process.exitCode = findings.some(({ status }) => status === 'fault') ? 1 : 0;
}
