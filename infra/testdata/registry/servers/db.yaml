url: https://db.example.com/mcp
aws:
  policies: [{Action: "rds:DescribeDBInstances", Resource: "*"}]
  vpc: {subnets: [subnet-0123456789abcdef0], security_groups: [sg-0123456789abcdef0]}
