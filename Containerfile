# Two images, each with one binary and a user of its own:
#
#   podman build --target planner --tag handoff-planner:0.1.0 .
#   podman build --target executor --tag handoff-executor:0.1.0 .

FROM rust:1.95-bookworm AS source
WORKDIR /source
COPY . .

# Apart, so that the executor's image is made without compiling any model code.
FROM source AS planner-build
RUN cargo install --locked --path planner --root /built

FROM source AS executor-build
RUN cargo install --locked --path executor --root /built

FROM debian:bookworm-slim AS base
# Debian drops a version from its mirrors when it is replaced, so a pinned one would soon fail to install.
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates git openssh-client tzdata \
    && rm -rf /var/lib/apt/lists/*
# Both write the runs. Only the executor writes the ledger's folder.
RUN groupadd --gid 10000 handoff \
    && useradd --no-log-init --uid 10001 --gid handoff --create-home --home-dir /var/lib/handoff-planner handoff-planner \
    && useradd --no-log-init --uid 10002 --gid handoff --create-home --home-dir /var/lib/handoff-executor handoff-executor \
    && install -d /srv/handoff/jobs \
    && install -d -m 2770 -g handoff /srv/handoff/runs \
    && install -d -m 2750 -g handoff -o handoff-executor /srv/handoff/ledger
WORKDIR /srv/handoff
ENV HANDOFF_HOME=/srv/handoff

FROM base AS planner
COPY --from=planner-build /built/bin/planner /usr/local/bin/
ENV CREDENTIALS_DIRECTORY=/etc/handoff/planner
USER 10001:10000
ENTRYPOINT ["planner"]
CMD ["tick"]

FROM base AS executor
COPY --from=executor-build /built/bin/executor /usr/local/bin/
ENV CREDENTIALS_DIRECTORY=/etc/handoff/executor
USER 10002:10000
# With no init before it, the executor is process 1, which SIGTERM does not end. So it can finish its step.
ENTRYPOINT ["executor"]
CMD ["tick"]
