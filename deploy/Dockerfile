# Every image of docker-compose.yml. The context is the repository's root.

FROM node:24-bookworm-slim AS build
WORKDIR /src
# The toolchain comes first, so that a change to the sources does not install it again.
COPY setup/*.sh setup/packages.txt setup/
RUN bash setup/setup.sh install run
COPY . .
RUN --mount=type=cache,target=/root/.npm bash setup/setup.sh build run

# The official binary has a file capability, which keeps it from starting once all are dropped. A copy has none.
FROM caddy:2.11 AS caddy
RUN cp /usr/bin/caddy /caddy

# What all the images share. A new volume takes its owner from the folder that it is mounted on.
FROM debian:bookworm-slim AS base
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --home-dir /tmp --shell /usr/sbin/nologin edgeseal \
    && install -d -o edgeseal -g edgeseal -m 700 /archive /data /cache \
        /secrets/trusted /secrets/admin /secrets/gateway /secrets/redis /secrets/grafana /secrets/tls
COPY --chmod=755 deploy/ready /usr/local/bin/
COPY LICENSE /opt/edgeseal/
ENV EDGESEAL_HOST=0.0.0.0 EDGESEAL_OPS_HOST=0.0.0.0

FROM base AS redis
RUN apt-get update \
    && apt-get install -y --no-install-recommends redis-server \
    && rm -rf /var/lib/apt/lists/*
COPY --chmod=644 deploy/redis/redis.conf /opt/edgeseal/
COPY --chmod=755 deploy/redis/cut-torn-end /usr/local/bin/
USER 10001
# The check has no password, and being asked for one shows that Redis answers.
HEALTHCHECK --interval=5s CMD ["sh", "-c", "redis-cli ping | grep -q NOAUTH"]
ENTRYPOINT ["cut-torn-end", "/data", "redis-server", "/opt/edgeseal/redis.conf", "--dir", "/data", "--aclfile", "/secrets/redis/users.acl"]

FROM base AS worker
RUN apt-get update \
    && apt-get install -y --no-install-recommends pocl-opencl-icd ocl-icd-libopencl1 \
        libcpp-httplib0.11 libhiredis0.14 libprometheus-cpp-core1.0 libprotobuf-lite32 libspdlog1.10 libssl3 \
    && rm -rf /var/lib/apt/lists/*
# NVIDIA's container toolkit mounts the driver, but not the file by which OpenCL finds it.
RUN echo libnvidia-opencl.so.1 >/etc/OpenCL/vendors/nvidia.icd
COPY --from=build /src/build/bin/edgeseal-worker /src/build/bin/edgeseal-crypt /usr/local/bin/
COPY --chmod=755 deploy/check-opencl /usr/local/bin/
USER 10001
RUN check-opencl
# PoCL loads compiled kernels from its cache, which a tmpfs mounted noexec would forbid.
ENV XDG_CACHE_HOME=/cache EDGESEAL_OPS_PORT=7075
HEALTHCHECK --interval=5s --start-period=2m CMD ["ready", "7075"]
ENTRYPOINT ["edgeseal-worker"]

# With the drivers of AMD's and Intel's GPUs. Bookworm's own Mesa is too old for OpenCL 1.2 on AMD.
FROM worker AS worker-dri
USER 0
RUN sed -i 's/bookworm-updates/& bookworm-backports/' /etc/apt/sources.list.d/debian.sources \
    && apt-get update \
    && apt-get install -y --no-install-recommends -t bookworm-backports mesa-opencl-icd \
    && if [ "$(dpkg --print-architecture)" = amd64 ]; then apt-get install -y --no-install-recommends intel-opencl-icd; fi \
    && rm -rf /var/lib/apt/lists/* /etc/OpenCL/vendors/mesa.icd
ENV RUSTICL_ENABLE=radeonsi
USER 10001
RUN check-opencl

FROM base AS node-base
RUN apt-get update \
    && apt-get install -y --no-install-recommends libatomic1 libstdc++6 \
    && rm -rf /var/lib/apt/lists/*
WORKDIR /opt/edgeseal
COPY --from=build /usr/local/bin/node /usr/local/bin/
COPY --chmod=644 package.json ./
# The one package that the bundles load at run time.
COPY --from=build /src/node_modules/bufferutil node_modules/bufferutil
COPY --from=build /src/node_modules/node-gyp-build node_modules/node-gyp-build

FROM node-base AS gateway
COPY --from=build /src/build/js/gateway.js build/js/
COPY --from=build /src/build/bin/edgeseal-sockets.node build/bin/
USER 10001
ENV EDGESEAL_PORT=7071 EDGESEAL_OPS_PORT=7074
HEALTHCHECK --interval=5s --start-period=2m CMD ["ready", "7074"]
ENTRYPOINT ["node", "build/js/gateway.js"]

# The console, and with it the CLI.
FROM node-base AS console
RUN apt-get update \
    && apt-get install -y --no-install-recommends libsqlite3-0 libzstd1 \
    && rm -rf /var/lib/apt/lists/*
COPY --from=build /src/build/js/console.js /src/build/js/followers.js /src/build/js/cli.js /src/build/js/compose-init.js build/js/
COPY --from=build /src/build/bin/edgeseal.node /src/build/bin/edgeseal-archive.node build/bin/
COPY --from=build /src/build/dashboard build/dashboard
COPY --from=build /src/build/device build/device
COPY --from=build /src/build/sdk build/sdk
COPY --chmod=755 edgeseal ./
COPY --chmod=755 setup/places.sh setup/
RUN ln -s /opt/edgeseal/edgeseal /usr/local/bin/
USER 10001
ENV EDGESEAL_PREBUILT=1 EDGESEAL_PORT=7070 EDGESEAL_OPS_PORT=7073
HEALTHCHECK --interval=5s --start-period=2m CMD ["ready", "7073"]
CMD ["node", "build/js/console.js"]

FROM base AS proxy
COPY --from=caddy /caddy /usr/local/bin/caddy
COPY --chmod=644 deploy/Caddyfile /opt/edgeseal/
COPY --chmod=755 deploy/copy-certificate /usr/local/bin/
COPY --from=build /src/build/device /opt/edgeseal/device
USER 10001
ENV XDG_DATA_HOME=/data XDG_CONFIG_HOME=/tmp
HEALTHCHECK --interval=5s CMD ["ready", "7076"]
ENTRYPOINT ["caddy", "run", "--config", "/opt/edgeseal/Caddyfile"]
