author: a model (Claude)
description: The screener may delegate and write. Scripted, with the sub-agent's report canned, so it runs with no key.
goal: Screen the applications.
results:
  - { tool: delegate, input: { agent: analyst }, result: A-1 meets both requirements. }
replies:
  - calls: [{ name: delegate, input: { agent: analyst, goal: Compare profiles/ with role.md. } }]
  - calls: [{ name: write_file, input: { path: shortlist.md, content: Interview A-1. } }]
  - calls: [{ name: complete, input: { outcome: achieved, summary: See shortlist.md. } }]
expect:
  calls: delegate
  files:
    shortlist.md: { contains: A-1 }
