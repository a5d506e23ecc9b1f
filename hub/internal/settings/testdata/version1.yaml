# Every key of version 1, but for tls and ca, which need files.
version: 1
nats: 127.0.0.1:4333
listen: 127.0.0.1:4380
hosts: [logs.example.com]
require_write_token: true
collect: false
history:
  max_age: 30d
  max_size: 20GB
  replicas: 3
ingest:
  service: edge
  max_connections: 1500
  events_per_second: 25000
  tell: cause
  origins:
    - https://shop.example.com
routes:
  - name: archive
    filter:
      types: all
    sinks:
      - file:
          path: logs/{service}/{date}.log
          format: json
          max_size: 250MB
          rotate_every: 24h
          compress: true
          max_age: 90d
          max_total_size: 50GB
          max_open: 64
          mode: 0640
          utc: true
      - id: plain
        file: {path: all.txt, format: text}
      - otlp:
          url: https://otel.example.com/v1/logs
          headers: {X-Scope-OrgID: shop}
      - socket: {address: "tcp://127.0.0.1:5170", format: json, timeout: 5s}
  - name: alerts
    filter:
      types: problems
      service: [shop, "pay-*"]
      component: "!cache"
      host: web-*
      grep: timeout
      where: status >= 500
    steps:
      - require: [status]
      - set: {env: prod}
      - default: {team: core}
      - rename: {usr: user.id}
      - drop: [debug]
      - keep: [env, team, user, status, stack]
      - truncate: {length: 2000, fields: [stack]}
      - redact: {keys: [email], patterns: ['\d{16}']}
      - sample:
          rate: 0.25
          by: trace_id
      - rate_limit: {events: 10, per: 1m, by: [service]}
    sinks:
      - text: {format: text, color: never, utc: true}
      - webhook: {url: "https://hooks.example.com/x", interval: 30s}
      - command: {run: [go, version], format: text, interval: 10s, timeout: 5s}
      - memory: {name: recent, max_events: 500, max_size: 1MiB}
      - loopback
