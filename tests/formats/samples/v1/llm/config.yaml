version: 1
description: A paid server of the lab's own
provider: openai
base_url: http://127.0.0.1:8080/v1
api_key_env: LAB_API_KEY
models: {normal: large, downshift_90: small}
prices:
  large: {input: 3, output: 15, cache_read: 0.3}
  small: free
monthly_budget: 50
timeout: 30
max_tokens: 200
temperature: 0.2
system_prompt: prompt.md
tool_mode: schema
