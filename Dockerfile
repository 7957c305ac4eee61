FROM node:26-slim AS build
WORKDIR /app
COPY package.json package-lock.json tsconfig.json ./
COPY src src
RUN npm ci && npm prune --omit=dev --ignore-scripts

FROM node:26-slim
ENV NODE_ENV=production OUTBOX_HOST=0.0.0.0 OUTBOX_DATA_DIR=/data
WORKDIR /app
COPY --from=build /app/node_modules node_modules
COPY --from=build /app/dist dist
COPY package.json LICENSE ./
COPY sql sql
RUN chmod +x dist/main.js && ln -s /app/dist/main.js /usr/local/bin/outbox && install -d -o node -g node -m 700 /data
USER node
VOLUME /data
EXPOSE 8080
# Ready, not /health: a mail outage is no reason to restart. A worker has no port, and a service with `https` no
# plain one, so give those a check of their own.
HEALTHCHECK --interval=10s --timeout=5s --start-period=20s \
  CMD ["node", "-e", "fetch('http://127.0.0.1:' + (process.env.OUTBOX_PORT || 8080) + '/health/ready').then((r) => process.exit(r.ok ? 0 : 1), () => process.exit(1))"]
ENTRYPOINT ["outbox"]
CMD ["serve"]
