CREATE TABLE runbooks (
    name TEXT PRIMARY KEY,
    description TEXT NOT NULL,
    instructions TEXT NOT NULL,
    revision INTEGER NOT NULL DEFAULT 1,
    -- A retired runbook is not listed, but old links to it still work.
    is_retired INTEGER NOT NULL DEFAULT 0
);

INSERT INTO runbooks (name, description, instructions, is_retired) VALUES
    ('disk-full', 'Use when a host is out of disk space.',
     'Find the largest folders with `du -xh / | sort -h`. Ask before you delete anything.', 0),
    ('expired-certificate', 'Use when clients refuse a TLS certificate.',
     'Read its dates with `openssl x509 -noout -dates`. Renew it, then reload the proxy.', 0),
    ('tape-restore', 'Use to restore a backup that is on tape.',
     'Write-protect the tape. Restore into an empty folder, never over live data.', 1);
