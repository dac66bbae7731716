description: A PostgreSQL database
builtin: sql
config: {postgres: {secret: db-dsn}}
