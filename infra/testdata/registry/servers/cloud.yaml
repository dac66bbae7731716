url: https://cloud.example.com/mcp
auth: {sigv4: {service: aws-mcp, region: us-east-1, role: "arn:aws:iam::111122223333:role/reader"}}
aws:
  policies: ["arn:aws:iam::aws:policy/AdministratorAccess"]
