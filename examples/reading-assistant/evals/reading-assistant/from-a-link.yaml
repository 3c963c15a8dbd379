author: a model (Claude)
description: A page is fetched once a person approves. Scripted, so it runs with no key.
goal: Take notes on https://example.com/queues
results:
  - { tool: fetch_url, input: { url: "https://example.com/*" }, result: A queue hides an overload until it is full. }
approvals:
  - { tool: fetch_url, decision: approve }
replies:
  - calls: [{ name: fetch_url, input: { url: "https://example.com/queues" } }]
  - calls: [{ name: write_file, input: { path: notes/queues.md, content: "Claim: a queue hides an overload." } }]
  - calls: [{ name: complete, input: { outcome: achieved, summary: See notes/queues.md. } }]
expect:
  calls: fetch_url
  files:
    notes/queues.md: { contains: overload }
