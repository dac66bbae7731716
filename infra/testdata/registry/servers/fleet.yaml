url: https://fleet.example.com/mcp
auth: {sigv4: {service: lambda, region: eu-west-1, role: "arn:aws:iam::111122223333:role/shared"}}
