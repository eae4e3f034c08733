# From the top of a clone: docker build -f examples/production/Dockerfile .
FROM node:22-bookworm-slim AS build
WORKDIR /app
COPY . .
RUN npm ci --include=dev --ignore-scripts && npm run build

FROM build AS pruned
RUN npm prune --omit=dev --ignore-scripts

FROM node:22-bookworm-slim
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates git && rm -rf /var/lib/apt/lists/* \
  && install -d -o node /data
COPY --from=pruned /app /app
RUN chmod +x /app/dist/cli/bin.js && ln -s /app/dist/cli/bin.js /usr/local/bin/countersign
USER node
ENV COUNTERSIGN_HOME=/data
ENTRYPOINT ["countersign"]
