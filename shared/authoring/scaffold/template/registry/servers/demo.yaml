description: A sample SQLite database of service accounts and their sessions
builtin: sql
config: {sqlite: demo.db, create: true}
