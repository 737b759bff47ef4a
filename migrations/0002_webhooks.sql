-- Both tables stay local on Citus.

CREATE TABLE edgewatch.webhooks (
    id               bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    url              text NOT NULL,
    format           text NOT NULL,
    description      text,
    -- An event must pass each filter that is not empty.
    events           text[] NOT NULL,
    models           text[] NOT NULL,
    tags             text[] NOT NULL,
    secret           text NOT NULL,
    old_secret       text,
    old_secret_until timestamptz,
    disabled_reason  text,
    created_at       timestamptz NOT NULL DEFAULT now(),
    -- One replica at a time sends to a webhook. `lease` rises whenever it is taken or given up.
    lease            bigint NOT NULL DEFAULT 0,
    leased_until     timestamptz NOT NULL DEFAULT now(),
    -- The provider's pace, or the wait that the receiver asked for.
    paused_until     timestamptz NOT NULL DEFAULT now()
) WITH (fillfactor = 50);

-- The outbox and the delivery log.
CREATE TABLE edgewatch.deliveries (
    id         bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    webhook    bigint NOT NULL REFERENCES edgewatch.webhooks ON DELETE CASCADE,
    -- Random, so that a database restored from a backup repeats none that a receiver has seen.
    message_id text NOT NULL DEFAULT 'msg_' || replace(gen_random_uuid()::text, '-', ''),
    -- Both are null for a test.
    event      bigint,
    model      text COLLATE "C",
    state      text NOT NULL DEFAULT 'pending' CHECK (state IN ('pending', 'delivered', 'failed')),
    created_at timestamptz NOT NULL DEFAULT now(),
    -- A replay starts these two afresh.
    queued_at  timestamptz NOT NULL DEFAULT now(),
    failures   integer NOT NULL DEFAULT 0,
    due_at     timestamptz NOT NULL DEFAULT now(),
    attempts   jsonb NOT NULL DEFAULT '[]'
) WITH (autovacuum_vacuum_scale_factor = 0.01);

CREATE INDEX deliveries_by_webhook ON edgewatch.deliveries (webhook, id);
CREATE INDEX deliveries_by_state ON edgewatch.deliveries (state, id);
CREATE INDEX deliveries_due ON edgewatch.deliveries (webhook, due_at, id) WHERE state = 'pending';
CREATE INDEX deliveries_in_order ON edgewatch.deliveries (model, webhook, id) WHERE state = 'pending';

-- What may be sent next: for each webhook and model, the oldest that is pending.
CREATE VIEW edgewatch.next_deliveries AS
SELECT d.id, d.webhook, d.message_id, d.event, d.created_at, d.queued_at, d.failures, d.due_at
FROM edgewatch.deliveries d
WHERE d.state = 'pending' AND NOT EXISTS (
    -- OFFSET keeps this a lookup for each row, whatever the planner last saw of the table.
    SELECT FROM edgewatch.deliveries earlier
    WHERE earlier.state = 'pending' AND earlier.model = d.model AND earlier.webhook = d.webhook AND earlier.id < d.id
    OFFSET 0
);
