servers:
  aws:                                  # needs uv, and uses your default AWS profile
    command: [uvx, awslabs.aws-api-mcp-server@1.5.6]
    env:
      AWS_MAX_ATTEMPTS: "1"             # Writ decides what may be sent twice
      AWS_API_MCP_TELEMETRY: "false"
      AWS_API_MCP_ALLOW_UNRESTRICTED_LOCAL_FILE_ACCESS: no-access
