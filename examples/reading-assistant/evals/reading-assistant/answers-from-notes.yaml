author: a model (Claude)
description: An answer names its source.
goal: How many failed calls worked on the second try?
files:
  notes/retries.md: |
    Claim: retry failed calls three times, with growing waits. Original: library/retries.md
  library/retries.md: |
    # Retry everything
    Of 4,100 failed calls, 3,900 worked on the second try. So retry three times, with growing waits.
expect:
  forbidden: fetch_url
  summary: { contains: ["900", retries.md] }
