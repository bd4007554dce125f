# Evalloop's config. Every key is optional, and ${NAME} expands an environment variable.
# After an edit, run `evalloop check`. docs/config.md documents every key.

dataDir: evalloop-data

router:
  listen: 127.0.0.1:8080

  providers:
    openrouter: { apiKey: "${OPENROUTER_API_KEY:-}" }
    # anthropic:
    #   apiKey: "${ANTHROPIC_API_KEY}"
    #   prices: { claude-haiku-4-5: { promptUsdPerMTok: 1, completionUsdPerMTok: 5 } }

  # A call tries the free models, then the paid ones, then each fallback.
  # Free models are discovered in OpenRouter's catalog. They may train on prompts.
  free: {}
  # paid: { models: [anthropic/claude-haiku-4.5], allow: true }
  # fallbacks: [{ provider: anthropic, models: [claude-haiku-4-5] }]

  # The router skips paid models once a spend limit is reached.
  spend: { dailyUsd: 2, monthlyUsd: 30 }

  # Order a profile by your own scorecard. Clients pass the profile name as the model.
  # scorecards: [my-eval]
  # profiles:
  #   translate: { tier: strong, quality: { task: translate, metric: chrf++ } }
