-- The example's data. `writ init` loads it into demo.db when that file is missing or empty.
CREATE TABLE accounts (
  id INTEGER PRIMARY KEY,
  name TEXT NOT NULL UNIQUE,
  status TEXT NOT NULL CHECK (status IN ('active', 'disabled')),
  last_used TEXT NOT NULL
);
INSERT INTO accounts (name, status, last_used) VALUES
  ('ci-runner', 'active', date('now')),
  ('backup-agent', 'active', date('now', '-2 days')),
  ('legacy-reports', 'active', date('now', '-214 days')),
  ('metrics-exporter', 'active', date('now', '-1 days')),
  ('vendor-trial', 'active', date('now', '-97 days')),
  ('old-mailer', 'disabled', date('now', '-400 days'));

CREATE TABLE sessions (
  id INTEGER PRIMARY KEY,
  account_id INTEGER NOT NULL REFERENCES accounts,
  expires_at TEXT NOT NULL
);
INSERT INTO sessions (account_id, expires_at) VALUES
  (1, datetime('now', '+30 days')),
  (1, datetime('now', '-3 days')),
  (2, datetime('now', '-1 days')),
  (3, datetime('now', '-200 days'));
