description: The stack that `make local-aws` leaves up
admins: [admin@example.com, approver@example.com]
