# Deploy with `cdk deploy -c env=dev`, once admins holds your own address. See docs/aws.md.
description: A first deployment, in the account and Region of your AWS profile
admins: [admin@example.com]
