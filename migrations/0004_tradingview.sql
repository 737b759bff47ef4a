-- Both tables stay local on Citus.

CREATE TABLE edgewatch.alert_urls (
    id         bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    -- Of the token. Revoking deletes the row.
    hash       bytea NOT NULL UNIQUE,
    model      integer NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now(),
    used_at    timestamptz
);

CREATE INDEX alert_urls_by_model ON edgewatch.alert_urls (model, id);

-- The last alert for each symbol, which the next one turns into a row.
CREATE TABLE edgewatch.alert_marks (
    model    integer NOT NULL,
    symbol   text COLLATE "C" NOT NULL,
    time     timestamptz NOT NULL,
    -- Alerts before it with the same time.
    tie      integer NOT NULL,
    position double precision NOT NULL,
    price    double precision NOT NULL,
    PRIMARY KEY (model, symbol)
);
