-- Both tables stay local on Citus: the feed belongs to no one model.

CREATE TABLE edgewatch.prices (
    -- As written. A date is its midnight, and a clock reading with no offset is held as if it were UTC.
    time       timestamptz NOT NULL,
    open       double precision,
    high       double precision,
    low        double precision,
    close      double precision NOT NULL,
    -- In seconds. Null for a date or a bare clock reading.
    utc_offset integer,
    is_date    boolean NOT NULL,
    symbol     text COLLATE "C" NOT NULL,
    PRIMARY KEY (symbol, time, is_date)
);

-- The symbols of each model whose outcomes come from prices, so that a new bar queues only those models.
CREATE TABLE edgewatch.price_readers (
    model  integer NOT NULL,
    symbol text COLLATE "C" NOT NULL,
    PRIMARY KEY (model, symbol)
);

CREATE INDEX price_readers_by_symbol ON edgewatch.price_readers (symbol, model);
