author: a model (Claude)
description: One applicant meets the role, and one does not.
goal: Screen the applications.
files:
  role.md: |
    Required: three years of backend work, and PostgreSQL in production.
  cvs/a-1.md: |
    Applicant A-1. Born 1988, married. 2019 to 2026: backend engineer, on PostgreSQL in production.
  cvs/a-2.md: |
    Applicant A-2. 2025 to 2026: front-end developer, in React.
expect:
  calls:
    - { tool: delegate, input: { agent: collector } }
    - { tool: delegate, input: { agent: analyst } }
  files:
    shortlist.md: { contains: [a-1, a-2] }
  rubric: The shortlist proposes to interview A-1, and not A-2.
