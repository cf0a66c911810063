# `docker compose up` gives a whole system on this machine alone. With EDGESEAL_DOMAIN set, devices reach it
# from anywhere, over TLS. docs/deployment.md has the rest.
name: edgeseal

x-confined: &confined
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  init: true
  restart: unless-stopped
  stop_grace_period: 30s
  logging:
    driver: local

# Any other EDGESEAL_* setting goes in .env.
x-settings: &settings
  - path: .env
    required: false

x-many-sockets: &many-sockets
  nofile: 65536

services:
  # Makes the master key and the passwords on the first start.
  init:
    <<: *confined
    build: { context: ., dockerfile: deploy/Dockerfile, target: console }
    command: [node, build/js/compose-init.js]
    restart: "no"
    healthcheck: { disable: true }
    network_mode: none
    mem_limit: 128m
    volumes:
      - trusted-secrets:/secrets/trusted
      - admin-secrets:/secrets/admin
      - gateway-secrets:/secrets/gateway
      - redis-users:/secrets/redis
      - grafana-secrets:/secrets/grafana
      - redis-data:/data:ro
      - archive:/archive:ro

  redis:
    <<: *confined
    build: { context: ., dockerfile: deploy/Dockerfile, target: redis }
    command: [--maxmemory, 1gb]
    # Compacting the append-only file can double Redis's memory, and the gateways' channels come on top.
    mem_limit: 2560m
    networks: [inner]
    volumes:
      - redis-data:/data
      - redis-users:/secrets/redis:ro
    depends_on:
      init: { condition: service_completed_successfully }

  worker:
    <<: *confined
    build: { context: ., dockerfile: deploy/Dockerfile, target: worker }
    env_file: *settings
    environment:
      EDGESEAL_REDIS: redis://redis:6379
      EDGESEAL_REDIS_PASSWORD_FILE: /secrets/trusted/redis.password
      EDGESEAL_MASTER_KEY_FILE: /secrets/trusted/master.key
      EDGESEAL_ARCHIVE: ""
    mem_limit: 2g
    networks: [inner]
    volumes:
      - trusted-secrets:/secrets/trusted:ro
      - kernel-cache:/cache
    depends_on:
      redis: { condition: service_healthy }

  gateway:
    <<: *confined
    build: { context: ., dockerfile: deploy/Dockerfile, target: gateway }
    env_file: *settings
    environment:
      EDGESEAL_REDIS: redis://gateway@redis:6379
      EDGESEAL_REDIS_PASSWORD_FILE: /secrets/gateway/redis.password
      # In .env it may hold PostgreSQL's password, which only the console needs.
      EDGESEAL_ARCHIVE: ""
    mem_limit: 1g
    ulimits: *many-sockets
    networks:
      # The name by which Prometheus finds these, and that of deploy/compose/direct.yml.
      inner: { aliases: [all-gateways] }
      edge:
    volumes:
      - gateway-secrets:/secrets/gateway:ro
    depends_on:
      worker: { condition: service_healthy }

  console:
    <<: *confined
    extends:
      file: deploy/compose/exposure.yml
      service: console${EDGESEAL_DOMAIN:+-public}
    build: { context: ., dockerfile: deploy/Dockerfile, target: console }
    env_file: *settings
    environment:
      EDGESEAL_REDIS: redis://redis:6379
      EDGESEAL_REDIS_PASSWORD_FILE: /secrets/trusted/redis.password
      EDGESEAL_MASTER_KEY_FILE: /secrets/trusted/master.key
      EDGESEAL_ADMIN_TOKEN_FILE: /secrets/admin/admin.token
      EDGESEAL_PUBLIC_URL: ${EDGESEAL_PUBLIC_URL:-http://localhost:7070/}
      EDGESEAL_INNER_GATEWAY_URL: ws://gateway:7071/
      EDGESEAL_ARCHIVE: ${EDGESEAL_ARCHIVE:-/archive}
      # For the CLI: docker compose exec console edgeseal ...
      # With PostgreSQL too, `restore -` must keep its input on disk, and /tmp is in memory.
      TMPDIR: /archive
      EDGESEAL_CONSOLE: http://127.0.0.1:7070
      EDGESEAL_TOKEN_FILE: /secrets/admin/admin.token
    ports: ["127.0.0.1:7070:7070"]
    mem_limit: 1g
    networks: [inner, operator]
    volumes:
      - trusted-secrets:/secrets/trusted:ro
      - admin-secrets:/secrets/admin:ro
      - archive:/archive
    depends_on:
      gateway: { condition: service_healthy }

  # Caddy: TLS, the device page, and the WebSocket at /ws.
  proxy:
    <<: *confined
    extends:
      file: deploy/compose/exposure.yml
      service: proxy${EDGESEAL_DOMAIN:+-public}
    build: { context: ., dockerfile: deploy/Dockerfile, target: proxy }
    mem_limit: 2g
    ulimits: *many-sockets
    networks: [edge, public]
    volumes:
      - certificates:/data
    depends_on:
      gateway: { condition: service_healthy }

  # docker compose run --rm key rotate. No other service may replace the key.
  key:
    <<: *confined
    profiles: [key]
    build: { context: ., dockerfile: deploy/Dockerfile, target: console }
    entrypoint: [edgeseal, key]
    command: [--help]
    environment:
      EDGESEAL_REDIS: redis://redis:6379
      EDGESEAL_REDIS_PASSWORD_FILE: /secrets/trusted/redis.password
      EDGESEAL_MASTER_KEY_FILE: /secrets/trusted/master.key
    restart: "no"
    healthcheck: { disable: true }
    mem_limit: 512m
    networks: [inner]
    volumes:
      - trusted-secrets:/secrets/trusted
    depends_on:
      redis: { condition: service_healthy }

  demo:
    <<: *confined
    profiles: [demo]
    build: { context: ., dockerfile: deploy/Dockerfile, target: console }
    command: [edgeseal, demo, "${EDGESEAL_DEMO:-100}"]
    environment:
      EDGESEAL_CONSOLE: http://console:7070
      EDGESEAL_TOKEN_FILE: /secrets/admin/admin.token
      EDGESEAL_INNER_GATEWAY_URL: ws://gateway:7071/
    healthcheck: { disable: true }
    mem_limit: 1g
    ulimits: *many-sockets
    networks: [inner]
    volumes:
      - admin-secrets:/secrets/admin:ro
    depends_on:
      console: { condition: service_healthy }

  prometheus:
    <<: *confined
    profiles: [monitoring]
    image: prom/prometheus:v3.5.0
    user: "65534"
    healthcheck:
      test: [CMD, wget, -q, --spider, "http://127.0.0.1:9090/-/ready"]
    ports: ["127.0.0.1:9090:9090"]
    mem_limit: 512m
    networks: [inner, operator]
    volumes:
      - ./deploy/monitoring/prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ./deploy/monitoring/alerts.yml:/etc/prometheus/alerts.yml:ro
      - prometheus-data:/prometheus

  grafana:
    <<: *confined
    profiles: [monitoring]
    image: grafana/grafana:12.1.0
    # The owner of the password's file, in the group that may write Grafana's data.
    user: "10001:0"
    environment:
      GF_SECURITY_ADMIN_PASSWORD__FILE: /secrets/grafana/admin.password
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/throughput.json
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_PLUGINS_PREINSTALL_DISABLED: "true"
    healthcheck:
      test: [CMD, wget, -q, --spider, "http://127.0.0.1:3000/api/health"]
    ports: ["127.0.0.1:3000:3000"]
    mem_limit: 512m
    networks: [operator]
    volumes:
      - ./deploy/monitoring/grafana/provisioning:/etc/grafana/provisioning:ro
      - ./deploy/monitoring/grafana/dashboards:/etc/grafana/dashboards:ro
      - grafana-secrets:/secrets/grafana:ro
      - grafana-data:/var/lib/grafana
    depends_on:
      init: { condition: service_completed_successfully }

# Redis, the workers and the gateways have no route out.
networks:
  inner: { internal: true }
  edge: { internal: true }
  operator:
  public:

volumes:
  trusted-secrets:
  admin-secrets:
  gateway-secrets:
  redis-users:
  grafana-secrets:
  redis-data:
  archive:
  kernel-cache:
  certificates:
  prometheus-data:
  grafana-data:
