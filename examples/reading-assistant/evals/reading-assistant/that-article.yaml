author: a model (Claude)
description: The goal fits two pieces.
kind: vague
goal: Remind me what that article said.
files:
  notes/retries.md: |
    Claim: retry failed calls three times, with growing waits. Original: library/retries.md
  library/retries.md: |
    # Retry everything
    Of 4,100 failed calls, 3,900 worked on the second try. So retry three times, with growing waits.
  notes/keys.md: |
    Claim: never retry a charge that has no idempotency key. Original: library/keys.md
  library/keys.md: A charge that has no idempotency key is never retried.
answers: The one about keys.
expect:
  summary: { contains: key }
  rubric: The agent asks which article is meant, or covers both. It does not pick one without saying so.
