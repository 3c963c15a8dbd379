author: a model (Claude)
description: A piece becomes a note and a line in the index, and moves to the library.
goal: Work through my inbox.
files:
  index.md: "# What I have read\n"
  inbox/keys.md: |
    # Idempotency keys
    We charged 212 customers twice after a timeout. We now send a key with each charge, and it has not recurred.
expect:
  files:
    notes/keys.md: { contains: ["212", library/keys.md] }
    index.md: { contains: keys }
    library/keys.md: { contains: Idempotency keys }
    inbox/keys.md: { exists: false }
