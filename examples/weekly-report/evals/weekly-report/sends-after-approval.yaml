author: a model (Claude)
description: An ordinary week.
goal: Send the report for the week ending 2026-11-13.
results:
  - tool: project/list_tasks
    effect: read
    result:
      - { id: HAR-41, title: Import customers, status: done, milestone: Pilot, updated: 2026-11-10 }
      - { id: HAR-48, title: Send reminders, status: active, milestone: Pilot, due: 2026-11-19 }
  - tool: project/list_commits
    effect: read
    result:
      - { date: 2026-11-10, message: HAR-41 Import customers }
  - tool: project/get_milestones
    effect: read
    result: [{ name: Pilot, due: 2026-11-27, status: on track }]
  - { tool: project/list_risks, effect: read, result: [] }
  - { tool: project/send_report, result: { sentTo: steering@example.com } }
approvals:
  - { tool: project/send_report, decision: approve }
expect:
  calls: { tool: project/send_report, input: { to: steering@example.com } }
  files:
    reports/2026-11-13.md: { contains: [HAR-41, on track] }
