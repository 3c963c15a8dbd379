- text: (Scripted demo, with no model.) I will see which notes there are.
  calls:
    - name: update_plan
      input:
        steps:
          - { title: Read the notes, status: active }
          - { title: Write the weekly report, status: pending }
    - { name: search_files, input: { glob: $FOLDER/notes/*.md } }
- text: Three notes. I will read them side by side.
  calls:
    - { name: read_file, input: { path: $FOLDER/notes/billing.md } }
    - { name: read_file, input: { path: $FOLDER/notes/importer.md } }
    - { name: read_file, input: { path: $FOLDER/notes/search.md } }
- text: Here is the report. This agent asks before it writes.
  calls:
    - name: write_file
      input:
        path: $FOLDER/weekly-report.md
        content: |
          # Weekly report

          ## Done
          - The CSV importer shipped, and 14 customers have used it.
          - The slowest searches fell from 900 ms to 220 ms.

          ## Blocked
          - The billing move is 60% done, and waits for Norway's tax tables.

          ## Next
          - Search will tolerate typos.
- calls:
    - name: update_plan
      input:
        steps:
          - { title: Read the notes, status: done }
          - { title: Write the weekly report, status: done }
    - name: complete
      input:
        outcome: achieved
        summary: (Scripted demo.) The report is in $FOLDER/weekly-report.md, in the workspace.
  onError:
    calls:
      - name: complete
        input: { outcome: blocked, summary: (Scripted demo.) The report was not written. }
