# The demo puts its temporary directory in the place of DIR.
routes:
  - name: archive
    sinks:
      - file: 'DIR/all.jsonl'
  - name: slow-requests
    filter: {where: took > 250ms}
    sinks:
      - memory: slow
  - name: on-call
    filter: {types: error}
    sinks: [pager]
