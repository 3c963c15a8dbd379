import type { ReactNode } from 'react';
import { Link, useLocation } from 'wouter';
import { oneLine } from '../../../src/core/run/text.ts';
import { type ItemOf, useList } from '../api/queries.ts';
import { useRole, useSession } from '../api/session.ts';
import { runPath } from '../paths.ts';
import { AgentOptions, ScopeField } from '../run/fields.tsx';
import { ActionButton } from '../ui/action-button.tsx';
import { DialogButton } from '../ui/dialog.tsx';
import { type Fields, Input, Select, TextArea } from '../ui/form.tsx';
import { Row, Section } from '../ui/page.tsx';
import { Badge, Empty, Listed, Needs } from '../ui/states.tsx';
import { Ago } from '../ui/text.tsx';

type Schedule = ItemOf<'schedules.list'>;

function ScheduleDialog({ schedule }: { schedule?: Schedule }): ReactNode {
  const { client } = useSession();
  function save({ goal = '', cron = '', timezone, agent, scope }: Fields): Promise<unknown> {
    if (schedule) return client.call('schedules.update', { id: schedule.id, goal, cron, timezone, agent });
    return client.call('schedules.create', { goal, cron, timezone, agent, scope });
  }
  return (
    <DialogButton
      button={schedule ? { kind: 'quiet', children: 'Edit' } : { icon: 'plus', children: 'New schedule' }}
      title={schedule ? 'Edit the schedule' : 'New schedule'}
      confirm="Save"
      onConfirm={save}
    >
      <TextArea label="Goal" name="goal" required defaultValue={schedule?.goal} />
      <Input
        label="When"
        hint="Cron: “0 16 * * FRI” is Fridays at 16:00. Or @daily, @hourly, @every 15m."
        name="cron"
        className="mono"
        required
        defaultValue={schedule?.cron}
      />
      <div className="fields">
        <Input
          label="Time zone"
          name="timezone"
          required
          defaultValue={schedule?.timezone ?? Intl.DateTimeFormat().resolvedOptions().timeZone}
        />
        <Select label="Agent" name="agent">
          {schedule && <option value="">{schedule.agent} (as now)</option>}
          <AgentOptions />
        </Select>
        {!schedule && <ScopeField />}
      </div>
    </DialogButton>
  );
}

function ScheduleRow({ schedule }: { schedule: Schedule }): ReactNode {
  const { id, name, goal, cron, timezone, agent, paused, nextTimes, launches } = schedule;
  const [, navigate] = useLocation();
  const [next, last] = [nextTimes?.[0], launches[0]];
  return (
    <Row
      title={oneLine(name || goal)}
      detail={
        <>
          {paused && <Badge tone="warn">Paused</Badge>}
          <code>{cron}</code>
          <span>{timezone}</span>
          <span>{agent}</span>
          {next && (
            <span>
              Next <Ago time={next} />
            </span>
          )}
          {last?.runId && <Link href={runPath(last.runId)}>Last run</Link>}
          {last?.reason && <span className="ink-warn">{`Last time ${last.outcome}: ${last.reason}`}</span>}
        </>
      }
    >
      {useRole('member') && (
        <>
          <ActionButton
            kind="quiet"
            operation="schedules.trigger"
            input={{ id }}
            onDone={(run) => navigate(runPath(run.id))}
          >
            Run now
          </ActionButton>
          <ActionButton kind="quiet" operation={paused ? 'schedules.resume' : 'schedules.pause'} input={{ id }}>
            {paused ? 'Resume' : 'Pause'}
          </ActionButton>
          <ScheduleDialog schedule={schedule} />
          <ActionButton
            kind="quiet"
            icon="trash"
            label="Delete"
            operation="schedules.delete"
            input={{ id }}
            ask={{ title: 'Delete this schedule?', text: 'The runs that it has started stay.', confirm: 'Delete' }}
          />
        </>
      )}
    </Row>
  );
}

export function Schedules(): ReactNode {
  const schedules = useList('schedules.list', { limit: 20 }, { live: true });
  return (
    <Section
      title="Schedules"
      about="Goals that start by themselves, again and again."
      actions={
        <Needs role="member" to="change schedules">
          <ScheduleDialog />
        </Needs>
      }
    >
      <Listed
        list={schedules}
        empty={
          <Empty icon="clock" title="No schedules yet">
            Add one for work that comes round, such as a report every Friday.
          </Empty>
        }
      >
        {(items) => (
          <ul className="card rows rows-wrap">
            {items.map((schedule) => (
              <ScheduleRow key={schedule.id} schedule={schedule} />
            ))}
          </ul>
        )}
      </Listed>
    </Section>
  );
}
