account: "111122223333"
region: eu-west-1
url: https://writ.example.com
admins: [admin@example.com]
model:
  - {provider: bedrock, id: eu.anthropic.claude-sonnet-5-5}
  - {provider: openai, id: any, url: "https://llm.example.com/v1", key: {secret: llm-key}}
embeddings: {provider: bedrock, id: "amazon.titan-embed-text-v2:0"}
notify:
  - {slack: {secret: slack-url}}
  - {sns: "arn:aws:sns:eu-west-1:111122223333:ops"}
  - {eventbridge: ops}
