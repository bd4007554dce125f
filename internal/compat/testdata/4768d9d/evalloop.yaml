dataDir: "${DATA_DIRECTORY}"
tokens: "${TOKEN_FILE}"
nats: { listen: "127.0.0.1:0" }
registry: { listen: "127.0.0.1:0", database: "${DATABASE_URL}" }
collector: { listen: "127.0.0.1:0", retention: 0s }
router:
  name: shop
  listen: 127.0.0.1:0
  providers:
    local:
      type: openai-compatible
      baseUrl: "${PROVIDER_URL}"
      prices: { "*": { promptUsdPerMTok: 100, completionUsdPerMTok: 400 } }
  fallbacks: [{ provider: local, models: [alpha, grader] }]
  spend: { monthlyUsd: 30, maxTokens: 256, perCaller: { monthlyUsd: 5 } }
