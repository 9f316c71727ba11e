# Debian, because Temporal's native module needs glibc.
FROM node:22-bookworm-slim AS build
WORKDIR /opt/longwatch
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts --no-audit --no-fund
COPY . .
RUN node scripts/build.js && npm prune --omit=dev --ignore-scripts --no-audit --no-fund

FROM node:22-bookworm-slim
# A worker's connection to Temporal trusts the system's certificate authorities, and the slim image has none.
RUN apt-get update \
  && apt-get install -y --no-install-recommends ca-certificates openssh-client tini \
  && rm -rf /var/lib/apt/lists/*
COPY --from=build /opt/longwatch/package.json /opt/longwatch/package.json
COPY --from=build /opt/longwatch/node_modules /opt/longwatch/node_modules
COPY --from=build /opt/longwatch/dist /opt/longwatch/dist
RUN ln -s /opt/longwatch/dist/cli/main.js /usr/local/bin/longwatch
ENV NODE_ENV=production
# Mount or copy your config's folder here. It can import 'longwatch' and 'zod' without installing them.
WORKDIR /app
# The image's user "node", by number so that Kubernetes can tell that it is not root.
USER 1000:1000
EXPOSE 7411
# Linux does not let a container's first process kill itself, which a blocked worker must do.
ENTRYPOINT ["tini", "-s", "--", "longwatch"]
CMD ["worker"]
