# twemproxy over three Redwing servers; see docs/scaling.md. Run it with: nutcracker --conf-file twemproxy.yml
redwing:
  listen: 127.0.0.1:22121
  redis: true
  # Clients give this password to the proxy, and it gives it to the servers.
  redis_auth: CHANGE-SERVER-PASSWORD
  hash: murmur
  distribution: ketama
  # Keys with the same text in braces share a server.
  hash_tag: "{}"
  # Ejecting a server would send its keys to the others, which would then hold stale copies.
  auto_eject_hosts: false
  timeout: 5000
  # Keys are placed by the name at the end, so a server can move to another address and keep its keys.
  servers:
    - 192.0.2.1:6379:1 shard-1
    - 192.0.2.2:6379:1 shard-2
    - 192.0.2.3:6379:1 shard-3
