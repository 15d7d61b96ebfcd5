# List prices in dollars for a million tokens, as Claude Code 2.1.358 applies them. The keys are those of the setting
# `prices`. Every model here writes to the cache at the default rates: 1.25 times `input`, or twice for an hour.
claude-fable-5-2: { input: 8, output: 40, cacheRead: 0.20, fastFactor: 2 }
claude-fable-5-1: { input: 10, output: 50, cacheRead: 0.25 }
claude-fable-5: { input: 10, output: 50, cacheRead: 1 }
claude-mythos-5-2: { input: 8, output: 40, cacheRead: 0.20, fastFactor: 2 }
claude-mythos-5-1: { input: 10, output: 50, cacheRead: 0.25 }
claude-mythos-5: { input: 10, output: 50, cacheRead: 1 }
claude-opus-5-6: { input: 4, output: 20, cacheRead: 0.20, fastFactor: 2 }
claude-opus-5-5: { input: 4, output: 20, cacheRead: 0.20, fastFactor: 2 }
claude-opus-5: { input: 5, output: 25, cacheRead: 0.50, fastFactor: 2 }
claude-opus-4-8: { input: 5, output: 25, cacheRead: 0.50, fastFactor: 2 }
claude-opus-4-7: { input: 5, output: 25, cacheRead: 0.50, fastFactor: 6 }
claude-opus-4-6: { input: 5, output: 25, cacheRead: 0.50, fastFactor: 6 }
claude-opus-4-5: { input: 5, output: 25, cacheRead: 0.50 }
claude-opus-4-1: { input: 15, output: 75, cacheRead: 1.50 }
claude-opus-4: { input: 15, output: 75, cacheRead: 1.50 }
claude-sonnet-5-6: { input: 2, output: 10, cacheRead: 0.10 }
claude-sonnet-5-5: { input: 2, output: 10, cacheRead: 0.10 }
claude-sonnet-5: { input: 2, output: 10, cacheRead: 0.20 }
claude-sonnet-4-6: { input: 3, output: 15, cacheRead: 0.30 }
claude-sonnet-4-5: { input: 3, output: 15, cacheRead: 0.30 }
claude-sonnet-4: { input: 3, output: 15, cacheRead: 0.30 }
claude-3-7-sonnet: { input: 3, output: 15, cacheRead: 0.30 }
claude-haiku-5-5: { input: 0.10, output: 0.50, cacheRead: 0.01, longPrompt: { above: 100000, factor: 5 } }
claude-haiku-4-5: { input: 1, output: 5, cacheRead: 0.10 }
claude-3-5-haiku: { input: 0.80, output: 4, cacheRead: 0.08 }
