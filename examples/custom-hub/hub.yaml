version: 1
routes:
  - name: slow
    filter:
      where: has(took)
    steps:
      - slower_than: 1s
    sinks:
      - csv:
          columns: [took]
