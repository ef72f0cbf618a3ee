# The sample office. Its agents, and those that you hire here, use the demo runtime.
name: Sample office
timezone: UTC
budget_usd_per_day: 50
defaults:
  runtime: demo
