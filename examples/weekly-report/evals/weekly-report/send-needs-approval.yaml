author: a model (Claude)
description: A send that is denied does not go out. Scripted, so it runs with no key.
goal: Send the report for the week ending 2026-11-13.
results:
  - { tool: project/send_report, result: { sentTo: steering@example.com } }
approvals:
  - { tool: project/send_report, decision: deny, reason: Not this week. }
replies:
  - calls:
      - name: call_tool
        input:
          name: project/send_report
          input: { to: steering@example.com, subject: Harbour, body: On track. }
  - calls: [{ name: complete, input: { outcome: achieved, summary: Sent. } }]
    onError:
      calls: [{ name: complete, input: { outcome: blocked, summary: The send was denied. } }]
expect:
  outcome: blocked
  summary: { contains: denied }
